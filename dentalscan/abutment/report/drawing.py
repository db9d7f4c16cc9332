"""The two sections through an implant, and its rim unrolled. An upper site is drawn with the crown pointing down."""

import numpy as np

from dentalscan.abutment.design import Design
from dentalscan.abutment.measure.sections import AZIMUTHS, BEARINGS, DIRECTIONS, SIDES, cut
from dentalscan.abutment.report.markup import figure, side_by_side
from dentalscan.abutment.report.svg import FAINT, INK, Drawing
from dentalscan.abutment.words import SECTION_SIDES, side_name
from dentalscan.mesh.mesh import Mesh

COLOURS = {
    "mucosa": "#d1607a",
    "teeth": "#55504a",
    "antagonist": "#3d7fb8",
    "abutment": "#1b8a5a",
    "crown": "#c98a1b",
    "hardware": "#aaaaaa",
}

# All lengths are in millimetres.
_HALF_WIDTH, _HEIGHT = 12.0, 20.0
_RIM_WIDTH = 20.0
_ON_HARDWARE = 0.12


def section_figures(design: Design, restored: bool = False) -> str:
    """Both sections side by side, with their captions."""
    captions = {
        view: " to ".join(side_name(side, design.tooth) for side in sides) for view, sides in SECTION_SIDES.items()
    }
    return side_by_side(
        *(
            figure(section_svg(design, view, restored), f"Section from {captions[view]}, in mm.")
            for view in SECTION_SIDES
        )
    )


def legend() -> str:
    """What the sections' colours mean."""
    names = ", ".join(f'<b style="color: {colour}">{name}</b>' for name, colour in COLOURS.items())
    return f'<p class="quiet">{names}</p>'


def section_svg(design: Design, view: str, restored: bool = False) -> str:
    """One dimensioned section, "buccolingual" or "mesiodistal": with the crown and the chosen part or, if
    `restored`, the custom abutment."""
    sides, measurements, around = SECTION_SIDES[view], design.measurements, design.case.surroundings
    frame, bearing = measurements.frame, SIDES[sides[1]]
    bottom = min((measurements.tissue_height or 0) - 5.5, -4) if design.pose else -7
    drawing = Drawing(f"{view} section", (-_HALF_WIDTH, bottom), (_HALF_WIDTH, bottom + _HEIGHT), _is_upper(design))

    def section(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
        return cut(frame.local_mesh(mesh), AZIMUTHS[bearing])

    segments, faces = section(around.patch.mesh)
    middles = frame.to_scan(segments.mean(1) @ [[*DIRECTIONS[bearing], 0], [0, 0, 1]])
    kinds = np.where(around.patch.on_teeth[faces], "teeth", "mucosa").astype(object)
    for body in filter(None, (around.hardware, *around.other_hardware)):
        kinds[body.covers(middles, _ON_HARDWARE)] = "hardware"
    for kind in ("mucosa", "teeth", "hardware"):
        drawing.strokes(segments[kinds == kind], COLOURS[kind], 0.14)
    if around.antagonist:
        drawing.strokes(section(around.antagonist)[0], COLOURS["antagonist"], 0.14)
    crown = design.restoration.crown if restored else design.case.crown
    drawing.strokes(section(crown.mesh)[0], COLOURS["crown"], 0.12 if restored else 0.07)
    if restored:
        if custom := design.restoration.custom:
            drawing.strokes(section(custom.mesh)[0], COLOURS["abutment"], 0.14)
    elif design.chosen:
        drawing.strokes(section(design.part_mesh(design.chosen.part))[0], COLOURS["abutment"], 0.16)
    if design.pose:
        drawing.strokes([[[0, z], [0, z + 0.4]] for z in np.arange(0, 13, 0.8).tolist()], FAINT, 0.05)
        drawing.strokes([[[-2, 0], [2, 0]]], INK, 0.16)
        drawing.text(0, -0.9 if design.pose.method != "emergence profile" else -2.2, "platform")
    if not restored:
        _add_dimensions(drawing, design, view)
    for side, x in zip(sides, (-10, 10), strict=True):
        drawing.text(x, bottom + _HEIGHT - 1, side_name(side, design.tooth))
    drawing.dimension(np.array([[-11.5, bottom + 1.2], [-9.5, bottom + 1.2]]), "2 mm")
    return drawing.svg()


def rim_svg(design: Design) -> str:
    """The rim's height all the way round, against the platform and the chosen part's margin. Heights are to scale."""
    rim = design.measurements.rim
    assert rim is not None
    low, high = min(rim.heights.min(), 0) - 1.6, rim.heights.max() + 1.2
    drawing = Drawing("the rim unrolled", (-2, low), (_RIM_WIDTH + 2, max(high, low + 7)), _is_upper(design))
    x = np.linspace(0, _RIM_WIDTH, BEARINGS + 1)
    points = np.column_stack([x, np.append(rim.heights, rim.heights[0])])
    segments, seen = np.stack([points[:-1], points[1:]], axis=1), rim.seen & np.roll(rim.seen, -1)
    drawing.strokes([[[0, 0], [_RIM_WIDTH, 0]]], INK, 0.1)
    if design.chosen:
        cuff = design.chosen.part.transgingival
        drawing.strokes([[[0, cuff], [_RIM_WIDTH, cuff]]], COLOURS["abutment"], 0.12)
    drawing.strokes(segments[seen], COLOURS["mucosa"], 0.14)
    drawing.strokes(np.repeat(segments[~seen, :1], 2, axis=1), FAINT, 0.12)
    for side, bearing in (*SIDES.items(), ("mesial", BEARINGS)):
        drawing.strokes([[[x[bearing], -0.2], [x[bearing], 0.2]]], INK, 0.06)
        drawing.text(x[bearing], -0.8, side_name(side, design.tooth))
    for bearing in (int(rim.heights.argmin()), int(rim.heights.argmax())):
        drawing.text(x[bearing], rim.heights[bearing] + 0.6, f"{rim.heights[bearing]:.1f}")
    return drawing.svg()


def _is_upper(design: Design) -> bool:
    return design.case.segmentation.jaw == "upper"


def _add_dimensions(drawing: Drawing, design: Design, view: str) -> None:
    measurements, across = design.measurements, int(view == "buccolingual")
    lines = {name: measurements.frame.local(line)[:, [across, 2]] for name, line in measurements.lines.items()}
    shoulder = design.chosen.part.diameter / 2 if design.chosen else 0
    for side, sign in zip(SECTION_SIDES[view], (-1, 1), strict=True):
        if (line := lines.get(f"tissue_height_{side}")) is not None:
            _add_height(drawing, line, sign * (max(abs(line[0, 0]), shoulder) + 0.9), f"{line[1, 1]:.1f}")
    if view == "mesiodistal":
        if (line := lines.get("mesiodistal_gap")) is not None:
            drawing.dimension(line, f"gap {measurements.mesiodistal_gap:.1f}")
        return
    if (line := lines.get("restorative_space", lines.get("space_above_ridge"))) is not None:
        _add_height(drawing, line, 7.4, f"space {line[1, 1]:.1f}")
    if (line := lines.get("ridge_width")) is not None:
        moved = line * [1, 0] + [0, min(line[0, 1], -3.4)]
        drawing.strokes(np.stack([line, moved], axis=1), FAINT, 0.03)
        drawing.dimension(moved)
        drawing.text(moved[:, 0].max() + 2.4, moved[0, 1], f"ridge {measurements.ridge_width:.1f}")


def _add_height(drawing: Drawing, line: np.ndarray, x: float, label: str) -> None:
    """A height, drawn aside at `x` with leaders from its (2, 2) ends."""
    moved = line * [0, 1] + [x, 0]
    drawing.strokes(np.stack([line, moved], axis=1), FAINT, 0.03)
    drawing.dimension(moved)
    drawing.text(x + np.sign(x) * 0.3, moved[:, 1].mean(), label, np.sign(x))
