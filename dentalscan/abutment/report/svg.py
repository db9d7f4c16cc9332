"""Line drawings in millimetres, as SVG."""

from dataclasses import dataclass, field

import numpy as np

INK, FAINT = "#111111", "#888888"
_UNITS = 100  # of the SVG to a millimetre
_TEXT_HEIGHT, _TICK = 0.72, 0.22  # mm


@dataclass
class Drawing:
    """A window from `low` to `high`, in which the second coordinate runs up the page, or down if `inverted`."""

    title: str
    low: tuple[float, float]
    high: tuple[float, float]
    inverted: bool = False
    shapes: list[str] = field(default_factory=list)

    def strokes(self, segments: np.ndarray | list[list[list[float]]], colour: str, width: float) -> None:
        """Draw (S, 2, 2) segments."""
        ends = self._on_page(np.asarray(segments, float)).reshape(-1, 4)
        path = "".join(f"M{a:.0f} {b:.0f}L{c:.0f} {d:.0f}" for a, b, c, d in ends.tolist())
        self.shapes.append(f'<path d="{path}" stroke="{colour}" stroke-width="{width * _UNITS:.0f}"/>')

    def text(self, x: float, y: float, label: str, side: float = 0) -> None:
        """Write a label on a white halo, centred on a point or to its left (-1) or right (1)."""
        left, down = self._on_page(np.array([x, y]))
        anchor = {-1: "end", 0: "middle", 1: "start"}[int(side)]
        start = f'<text x="{left:.0f}" y="{down + _TEXT_HEIGHT * _UNITS / 3:.0f}" text-anchor="{anchor}" fill="{INK}"'
        self.shapes.append(f'{start} stroke="white" stroke-width="20">{label}</text>{start}>{label}</text>')

    def dimension(self, line: np.ndarray, label: str = "") -> None:
        """Draw a length between (2, 2) ends, with a label over its middle."""
        along = line[1] - line[0]
        tick = _TICK * np.array([-along[1], along[0]]) / max(np.linalg.norm(along), 1e-9)
        self.strokes(np.stack([line, *([end - tick, end + tick] for end in line)]), INK, 0.06)
        if label:
            x, y = line.mean(0)
            self.text(x, y + (-_TEXT_HEIGHT if self.inverted else _TEXT_HEIGHT) * 0.75, label)

    def svg(self) -> str:
        """The element."""
        corners = self._on_page(np.array([self.low, self.high]))
        box = " ".join(f"{value:.0f}" for value in (*corners.min(0), *np.ptp(corners, axis=0)))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{self.title}" viewBox="{box}" fill="none" '
            f'font-family="sans-serif" font-size="{_TEXT_HEIGHT * _UNITS:.0f}" stroke-linecap="round" '
            f'stroke-linejoin="round">{"".join(self.shapes)}</svg>'
        )

    def _on_page(self, points: np.ndarray) -> np.ndarray:
        return points * [_UNITS, _UNITS if self.inverted else -_UNITS]
