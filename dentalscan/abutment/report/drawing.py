"""The buccolingual and mesiodistal sections through the implant, dimensioned, as SVG."""

import numpy as np

from dentalscan.abutment.design import Design
from dentalscan.abutment.measure.sections import cut
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.teeth import GINGIVA

COLOURS = {"gum": "#d1607a", "teeth": "#55504a", "antagonist": "#3d7fb8", "part": "#1b8a5a", "lines": "#111111"}

_HALF_WIDTH, _HEIGHT = 12.0, 19.0  # mm
# The azimuth that points right, the frame's axis along it, and the sides on the left and right.
_VIEWS = {"buccolingual": (np.pi / 2, 1, ("lingual", "buccal")), "mesiodistal": (0.0, 0, ("distal", "mesial"))}


def section_svg(design: Design, view: str) -> str:
    """One section, "buccolingual" or "mesiodistal". A unit is a millimetre, and the crown is up in either jaw."""
    azimuth, _, sides = _VIEWS[view]
    frame, surroundings = design.measurements.frame, design.case.surroundings
    bottom = min((design.measurements.tissue_height or 0) - 5.5, -4) if design.pose else -9

    def section(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
        return cut(Mesh(frame.local(mesh.vertices), mesh.faces), azimuth)

    segments, faces = section(surroundings.patch.mesh)
    is_gum = surroundings.patch.labels[faces] == GINGIVA
    if surroundings.hardware:
        middles = segments.mean(1) @ [[np.cos(azimuth), np.sin(azimuth), 0], [0, 0, 1]]
        on_hardware = surroundings.hardware.covers(frame.to_scan(middles), 0.1)
    else:
        on_hardware = np.zeros(len(segments), bool)
    shapes = [
        _strokes(segments[is_gum & ~on_hardware], COLOURS["gum"], 0.14),
        _strokes(segments[~is_gum], COLOURS["teeth"], 0.14),
        _strokes(segments[on_hardware], "#aaaaaa", 0.1),
    ]
    if surroundings.antagonist:
        shapes.append(_strokes(section(surroundings.antagonist)[0], COLOURS["antagonist"], 0.14))
    if design.parts:
        shapes.append(_strokes(section(design.part_mesh(design.parts[0].part))[0], COLOURS["part"], 0.16))
    if design.pose:
        shapes.append(_strokes(np.array([[[0, z], [0, z + 0.4]] for z in np.arange(0, 13, 0.8)]), "#777777", 0.05))
        shapes.append(_strokes(np.array([[[-2, 0], [2, 0]]]), COLOURS["lines"], 0.16))
        shapes.append(_text(0, -0.9, "platform"))
    shapes += _dimensions(design, view)
    top = bottom + _HEIGHT
    shapes += [_text(-9.8, top - 1.3, sides[0]), _text(9.8, top - 1.3, sides[1])]
    shapes += _dimension(np.array([[-11.5, bottom + 0.5], [-9.5, bottom + 0.5]]), "2 mm")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{view} section" font-family="sans-serif" '
        f'viewBox="{-_HALF_WIDTH * 100:.0f} {-top * 100:.0f} {_HALF_WIDTH * 200:.0f} {_HEIGHT * 100:.0f}">'
        f"{''.join(shapes)}</svg>"
    )


def _dimensions(design: Design, view: str) -> list[str]:
    _, across, sides = _VIEWS[view]
    measurements = design.measurements
    lines = {name: measurements.frame.local(line)[:, [across, 2]] for name, line in measurements.lines.items()}
    shapes = []
    for side, sign in zip(sides, (-1, 1), strict=True):
        if (line := lines.get(f"tissue_height_{side}")) is not None:
            shapes += _upright(line, line[0, 0] + sign * 0.9, f"{line[1, 1]:.1f}")
    if (line := lines.get("restorative_space")) is not None and view == "buccolingual":
        shapes += _upright(line, 7.4, f"space {line[1, 1]:.1f}")
    if (line := lines.get("ridge_width")) is not None and view == "buccolingual":
        level = min(line[0, 1], -2.4)
        for x, z in line:
            shapes.append(_strokes(np.array([[[x, z], [x, level]]]), "#888888", 0.03))
        shapes += _dimension(line * [1, 0] + [0, level], f"ridge {measurements.ridge_width:.1f}")
    if (line := lines.get("mesiodistal_gap")) is not None and view == "mesiodistal":
        shapes += _dimension(line, f"gap {measurements.mesiodistal_gap:.1f}")
    return shapes


def _upright(line: np.ndarray, x: float, label: str) -> list[str]:
    """A height, drawn aside at `x` with leaders from its (2, 2) ends."""
    moved = line * [0, 1] + [x, 0]
    leaders = _strokes(np.stack([line, moved], axis=1), "#888888", 0.03)
    return [leaders, *_dimension(moved, ""), _text(x + np.sign(x) * 0.25, moved[:, 1].mean(), label, np.sign(x))]


def _dimension(line: np.ndarray, label: str) -> list[str]:
    along = line[1] - line[0]
    tick = 0.22 * np.array([-along[1], along[0]]) / max(np.linalg.norm(along), 1e-9)
    strokes = np.stack([line, *([end - tick, end + tick] for end in line)])
    x, z = line.mean(0)
    return [_strokes(strokes, COLOURS["lines"], 0.06), _text(x, z + 0.25, label) if label else ""]


def _strokes(segments: np.ndarray, colour: str, width: float) -> str:
    """(S, 2, 2) segments. Coordinates are written in hundredths, with y down."""
    path = "".join(f"M{a:.0f} {b:.0f}L{c:.0f} {d:.0f}" for a, b, c, d in (segments * [100, -100]).reshape(-1, 4))
    return f'<path d="{path}" stroke="{colour}" stroke-width="{width * 100:.0f}" stroke-linecap="round" fill="none"/>'


def _text(x: float, z: float, label: str, side: float = 0) -> str:
    """A label on a white halo, centred on a point or to its left (-1) or right (1)."""
    anchor = {-1: "end", 0: "middle", 1: "start"}[int(side)]
    start = f'<text x="{x * 100:.0f}" y="{-z * 100:.0f}" font-size="72" text-anchor="{anchor}"'
    return f'{start} stroke="white" stroke-width="20" stroke-linejoin="round">{label}</text>{start}>{label}</text>'
