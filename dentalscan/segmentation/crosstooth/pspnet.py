"""The image stream: PSPNet (Zhao et al., 2017) on a dilated residual network."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

_BINS = (1, 2, 3, 6)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    # A step sees only a few views of one jaw, too few for batch statistics.
    layer = nn.Conv2d(inputs, outputs, size, stride, dilation * (size - 1) // 2, dilation, bias=False)
    return nn.Sequential(layer, nn.GroupNorm(4, outputs))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int) -> None:
        super().__init__()
        first = _convolution(inputs, outputs, 3, stride, dilation)
        self.body = nn.Sequential(first, nn.ReLU(), _convolution(outputs, outputs, 3, 1, dilation))
        self.shortcut = nn.Identity() if (inputs, stride) == (outputs, 1) else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.shortcut(x)).relu()


class PSPNet(nn.Module):
    """(V, classes, S / 2, S / 2) scores for (V, C, S, S) images. The residual stages end at an eighth of the size."""

    def __init__(self, inputs: int, classes: int, widths: list[int], blocks: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(inputs, widths[0], 4, 2), nn.ReLU())
        layers, width = [], widths[0]
        for stage, outputs in enumerate(widths[1:]):
            for block in range(blocks):
                layers.append(_Residual(width, outputs, 2 if stage < 2 and not block else 1, 2 ** max(stage - 1, 0)))
                width = outputs
        self.trunk = nn.Sequential(*layers)
        self.pyramid = nn.ModuleList(nn.Conv2d(width, width // len(_BINS), 1) for _ in _BINS)
        self.merge = nn.Sequential(_convolution(2 * width, widths[0]), nn.ReLU())
        self.head = nn.Sequential(
            nn.Conv2d(widths[0], widths[0], 3, padding=1), nn.ReLU(), nn.Conv2d(widths[0], classes, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        fine = self.stem(images)
        x = self.trunk(fine)
        size = x.shape[-1]
        pooled = [
            layer(avg_pool2d(x, max(size // bins, 1))).relu() for layer, bins in zip(self.pyramid, _BINS, strict=True)
        ]
        x = self.merge(torch.cat([x, *(interpolate(level, size=(size, size)) for level in pooled)], dim=1))
        return self.head(fine + interpolate(x, size=fine.shape[-2:], mode="bilinear"))
