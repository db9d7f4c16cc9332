"""CrossTooth: a point stream and an image stream, fused face by face.

Class 0 is gingiva, and classes 1 to 16 are the teeth from -x to +x of the jaw frame, so both jaws share one network.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch.utils.checkpoint import checkpoint

from dentalscan.mesh.curvature import mean_curvature
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import Camera
from dentalscan.mesh.sampling import face_rings
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.grid import GridUNet, full_precision
from dentalscan.segmentation.crosstooth.point_transformer import PointTransformer
from dentalscan.segmentation.crosstooth.pspnet import PSPNet
from dentalscan.segmentation.crosstooth.views import HIDDEN, Views, render_views
from dentalscan.teeth.numbers import SLOTS

CLASSES = SLOTS + 1
_VIEWS_AT_ONCE = 2**21  # pixels


@dataclass(frozen=True)
class CrossToothInputs:
    """(F, C) face features, the point stream's stages, and the views' images and face pixels, if there are views."""

    features: Tensor
    stages: list[Any]
    images: Tensor | None
    pixels: Tensor | None


@dataclass(frozen=True)
class CrossToothOutputs:
    """Per face: (F, 17) class scores, (F, 3) steps to its crown's centre in mm, (F,) log-odds of lying on a
    boundary and in an upper jaw, and the last decoder layer's features.

    Per view: (V, 17, S / 2, S / 2) class scores."""

    classes: Tensor
    offsets: Tensor
    boundary: Tensor
    upper: Tensor
    features: Tensor
    pixel_classes: Tensor | None


class CrossTooth(nn.Module):
    """Equation 2 of the paper: MLP(point features, encoded mean of the pixel classes)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        sizes = config.widths, config.blocks, config.neighbours
        self.points: GridUNet | PointTransformer | None = None
        if config.backbone == "grid":
            self.points = GridUNet(10, *sizes, spacing=0.6, cell=1.4)
        elif config.backbone == "transformer":
            self.points = PointTransformer(6, *sizes)
        self.images = PSPNet(2, CLASSES, config.image_widths, config.image_blocks) if config.views else None
        width = config.widths[0] * (self.points is not None) + CLASSES * (self.images is not None)
        self.fusion = nn.Sequential(nn.Linear(width, 64), nn.ReLU(True), nn.Linear(64, CLASSES + 5))

    def inputs(self, mesh: Mesh, rig: list[Camera]) -> tuple[CrossToothInputs, Views | None]:
        """What the network reads from a downsampled mesh in the centred jaw frame, on the CPU."""
        columns = [mesh.centroids / 20, mesh.face_normals]
        if isinstance(self.points, GridUNet):
            bend = np.sort(np.tanh(mean_curvature(mesh))[mesh.faces], axis=1)
            columns += [2 * bend, np.log(mesh.areas[:, None] + 0.02) / 2 + 1]
        features = torch.from_numpy(np.concatenate(columns, axis=1, dtype=np.float32))
        stages = self.points.stages(mesh.centroids, face_rings(mesh)) if self.points else []
        if self.images is None:
            return CrossToothInputs(features, stages, None, None), None
        views = render_views(mesh, rig, self.config.image_size, self.config.renderer)
        return CrossToothInputs(features, stages, torch.from_numpy(views.images), torch.from_numpy(views.pixels)), views

    def forward(self, inputs: CrossToothInputs) -> CrossToothOutputs:
        streams, pixel_classes = [], None
        if self.points is not None:
            streams.append(self.points(inputs.features, inputs.stages))
        if self.images is not None and inputs.images is not None and inputs.pixels is not None:
            batches = inputs.images.split(max(1, _VIEWS_AT_ONCE // self.config.image_size**2))
            # With many views, keeping every activation for the backward pass would fill any graphics card.
            run = partial(checkpoint, self.images, use_reentrant=False)
            run_images: Any = run if len(batches) > 1 and torch.is_grad_enabled() else self.images
            pixel_classes = torch.cat(
                [run_images(batch.contiguous(memory_format=torch.channels_last)) for batch in batches]
            )
            streams.append(self._back_projected(pixel_classes.detach(), inputs.pixels))
        # The CPU would compile its half-precision kernels anew for each number of faces.
        with full_precision(inputs.features.device.type):
            classes, offsets, odds = self.fusion(torch.cat(streams, dim=1).float()).split([CLASSES, 3, 2], dim=1)
        return CrossToothOutputs(classes, 3 * offsets, odds[:, 0], odds[:, 1], streams[0], pixel_classes)

    def _back_projected(self, pixel_classes: Tensor, pixels: Tensor) -> Tensor:
        """(F, 17) class probabilities averaged over the views that see each face; zero where none does."""
        seen = (pixels != HIDDEN)[..., None]
        total = pixels.new_zeros(pixels.shape[1], CLASSES, dtype=torch.float32)
        for scores, at, visible in zip(pixel_classes.unflatten(0, (len(pixels), -1)), pixels, seen, strict=True):
            by_pixel = scores.float().softmax(dim=1).permute(0, 2, 3, 1).reshape(-1, CLASSES).contiguous()
            total += by_pixel.index_select(0, at.clamp(min=0)) * visible
        if self.config.one_hot:
            return (one_hot(total.argmax(dim=1), CLASSES) * seen.any(dim=0)).float()
        return total / seen.sum(dim=0).clamp(min=1)
