"""Several scans joined into one input, so that a step launches each of its small operations once."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from dentalscan.segmentation.crosstooth.grid import FAR, Cells
from dentalscan.segmentation.crosstooth.network import CrossToothInputs
from dentalscan.segmentation.crosstooth.orientation import OrientationInputs
from dentalscan.segmentation.crosstooth.views import HIDDEN


def join_inputs(inputs: Sequence[CrossToothInputs]) -> CrossToothInputs:
    """CrossTooth's inputs for the faces of all the scans, in order. The point stream is the grid, or none."""
    images = pixels = None
    if drawn := [each.images for each in inputs if each.images is not None]:
        images, half_size = join_views(drawn), drawn[0].shape[-1] // 2
        seen = enumerate(each.pixels for each in inputs if each.pixels is not None)
        pixels = torch.cat([at.where(at == HIDDEN, at + scan * half_size**2) for scan, at in seen], dim=1).int()
    features = torch.cat([each.features for each in inputs])
    return CrossToothInputs(features, _join_stages([each.stages for each in inputs]), images, pixels)


def join_views(images: Sequence[Tensor]) -> Tensor:
    """Each scan's (V, ...) images as (V x scans, ...): every scan's first view, then every scan's second."""
    return torch.stack(list(images), dim=1).flatten(0, 1)


def join_patches(patches: Sequence[OrientationInputs]) -> OrientationInputs:
    """The orientation network's inputs for the patches of all the scans, in order."""
    features = [each.features for each in patches]
    of_face = join_indices([each.of_face for each in patches], [len(each) for each in features])
    return OrientationInputs(torch.cat(features), _join_stages([each.stages for each in patches]), of_face)


def join_indices(indices: Sequence[Tensor], counts: Sequence[int]) -> Tensor:
    """Each scan's indices into its own `count` rows, as indices into all the rows."""
    return torch.cat([each + start for each, start in zip(indices, accumulate(counts, initial=0), strict=False)]).int()


def _join_stages(scans: Sequence[Sequence[Cells]]) -> list[Cells]:
    stages, finer_rows = [], 0
    for cells in zip(*scans, strict=True):
        counts = [len(each.points) for each in cells]
        rows = _round_up(sum(counts))
        stages.append(
            Cells(
                _padded(torch.cat([each.points for each in cells]), rows, FAR),
                _padded(join_indices([each.neighbours.T for each in cells], counts), rows, rows - 1).T.contiguous(),
                _padded(join_indices([each.parent for each in cells], counts), finer_rows, rows - 1),
                _padded(torch.cat([each.offsets for each in cells]), finer_rows, 0),
                _padded(torch.cat([each.share for each in cells]), rows, 0),
                _padded(torch.repeat_interleave(torch.tensor(counts)).int(), rows, -1),
            )
        )
        finer_rows = rows
    return stages


def _round_up(count: int) -> int:
    """A row count above `count`, from a short list. The CPU's half-precision kernels are compiled anew for each shape,
    so every stage is padded with far-away points, which change no result."""
    step = 2 ** max(3, count.bit_length() - 4)
    return (count // step + 1) * step


def _padded(values: Tensor, rows: int, fill: float) -> Tensor:
    return torch.cat([values, values.new_full((rows - len(values), *values.shape[1:]), fill)])
