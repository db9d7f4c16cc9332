"""The paper's Figure 4: a scan, the patches that the encoder is shown, and what the decoder restores."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw

from dentalscan.abutment.ssa3d.features import CENTRE, MeshPatches
from dentalscan.abutment.ssa3d.network import SSA3D
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.remeshing import patch_layout
from dentalscan.mesh.render.picture import PAPER, framing, shade
from Training.abutment.train.losses import visible_patches

_SIZE = 360
_SHOWN, _RESTORED = (228, 220, 205), (70, 140, 220)
_TITLES = ("remeshed", "masked", "restored vertices")
_DOT = 0.13 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
_DOT_FACES = np.array([(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])


def draw_reconstructions(network: SSA3D, scans: Sequence[MeshPatches], mask_ratio: float = 0.5) -> Image.Image:
    """One row a scan. The Chamfer loss gives restored vertices no order, so they are drawn as dots."""
    sheet = Image.new("RGB", (len(_TITLES) * _SIZE, len(scans) * _SIZE), PAPER)
    for row, patches in enumerate(scans):
        order = np.random.default_rng(row).permutation(len(patches.features))
        features, vertices = patches.features[order].astype(np.float32), patches.vertices[order].astype(float)
        visible = visible_patches(len(order), mask_ratio)
        with torch.no_grad():
            offsets = network.reconstruct(torch.from_numpy(features)[None], visible)[0][0].numpy()
        points = offsets + features[visible:, :, CENTRE].mean(axis=1, keepdims=True)
        whole, shown = _copies(vertices, patch_layout().faces), _copies(vertices[:visible], patch_layout().faces)
        dots = _copies(points.reshape(-1, 1, 3) + _DOT, _DOT_FACES)
        camera = framing(whole.vertices, np.array([0.2, 0.7, 1]), np.array([0, 0, 1.0]))
        for column, parts in enumerate([[whole], [shown], [shown, dots]]):
            colours = np.repeat([_SHOWN, _RESTORED][: len(parts)], [len(part.faces) for part in parts], axis=0)
            sheet.paste(shade(concatenate(parts), colours, camera, _SIZE), (column * _SIZE, row * _SIZE))
    for column, title in enumerate(_TITLES):
        ImageDraw.Draw(sheet).text(((column + 0.5) * _SIZE, 6), title, "black", anchor="mt", font_size=16)
    return sheet


def _copies(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """(N, V, 3) sets of vertices that each have the same faces."""
    return Mesh(
        vertices.reshape(-1, 3), (faces + vertices.shape[1] * np.arange(len(vertices))[:, None, None]).reshape(-1, 3)
    )
