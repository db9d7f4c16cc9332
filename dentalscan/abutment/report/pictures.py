"""Shaded views of a case: the arch with its implants marked, and each site with its rim."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from dentalscan.abutment.design import Design
from dentalscan.abutment.words import side_name
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.render.picture import framing, shade
from dentalscan.mesh.render.rasteriser import Camera
from dentalscan.segmentation.picture import draw_segmentation, occlusal_camera
from dentalscan.teeth.notation import COLOURS
from dentalscan.teeth.numbers import GINGIVA

_ENAMEL, _TITANIUM, _RIM = (238, 232, 216), (150, 155, 165), (20, 90, 200)
_CROWN = (250, 214, 130)
_MARK_RADIUS = 4.5  # mm: the ring round an implant on the arch
_CLOSE_UP = 7.0  # mm shown round the rim
_ROUND_CROWN = 10.0  # mm shown round a crown
_OVERVIEW = 14.0  # mm shown round each site on a study's contact sheet
_ON_BODY = 0.15  # mm outside a scan body's outline that are hidden with it
_SMOOTHING = 3  # Lines are drawn this much larger and scaled down, since pillow does not smooth them.


def arch_picture(designs: Sequence[Design], size: int) -> Image.Image:
    """The numbered arch from the occlusal side, with a ring round each implant."""
    segmentation = designs[0].case.segmentation
    image = draw_segmentation(segmentation, size)
    angles = np.linspace(0, 2 * np.pi, 49)
    ring = _MARK_RADIUS * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rings = [replace(d.case.site.frame, origin=d.measurements.frame.origin).to_scan(ring) for d in designs]
    return _with_lines(image, occlusal_camera(segmentation), [np.stack([r[:-1], r[1:]], axis=1) for r in rings])


def rim_picture(design: Design, size: int) -> Image.Image:
    """The site along the implant's axis, turned like the arch, with the rim where it was seen."""
    frame, rim, patch = design.measurements.frame, design.measurements.rim, design.case.surroundings.patch
    middle = frame.raised(float(rim.heights.mean()) if rim else 0).origin
    up = occlusal_camera(design.case.segmentation).axes[1]
    disc = _CLOSE_UP * np.vstack([frame.axes[:2], -frame.axes[:2]])
    camera = framing(middle + disc, frame.up, up)
    image = shade(patch.mesh, np.where(patch.on_teeth[:, None], _ENAMEL, COLOURS[GINGIVA]), camera, size)
    if rim is None:
        return image
    points = frame.to_scan(rim.points)
    segments = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
    return _with_lines(image, camera, [segments[rim.seen & np.roll(rim.seen, -1)]])


def parts_picture(designs: Sequence[Design], size: int) -> Image.Image:
    """The sites from the cheek's side and above, with the chosen parts in place."""
    segmentation, sites = designs[0].case.segmentation, [design.case.site for design in designs]
    parts = [design.part_mesh(design.chosen.part) for design in designs if design.chosen]
    colours = [COLOURS[segmentation.labels], *(np.full((len(part.faces), 3), _TITANIUM) for part in parts)]
    _, buccal, occlusal = np.mean([site.axes for site in sites], axis=0)
    corners = np.concatenate([site.centre + _OVERVIEW * np.vstack([site.axes, -site.axes]) for site in sites])
    camera = framing(corners, buccal + occlusal, occlusal if segmentation.jaw == "lower" else -occlusal)
    return shade(concatenate([segmentation.mesh, *parts]), np.concatenate(colours), camera, size)


def restoration_pictures(design: Design, size: int) -> dict[str, Image.Image]:
    """The crown in its gap from two sides, and the custom abutment in place and alone, by their captions."""
    restoration, patch = design.restoration, design.case.surroundings.patch
    crown, custom, (_, buccal, occlusal) = restoration.crown, restoration.custom, design.case.site.axes
    up = occlusal if design.case.segmentation.jaw == "lower" else -occlusal
    around = crown.rings.mean((0, 1)) + _ROUND_CROWN * np.vstack([design.case.site.axes, -design.case.site.axes])
    jaw = [(patch.mesh, np.where(patch.on_teeth[:, None], _ENAMEL, COLOURS[GINGIVA]))]

    def picture(parts: list[tuple[Mesh, Any]], camera: Camera) -> Image.Image:
        colours = [np.broadcast_to(colour, (len(mesh.faces), 3)) for mesh, colour in parts]
        return shade(concatenate([mesh for mesh, _ in parts]), np.concatenate(colours), camera, size)

    if body := design.case.surroundings.hardware:
        jaw = [(patch.mesh.submesh(kept := ~body.covers(patch.mesh.centroids, _ON_BODY)), jaw[0][1][kept])]
    outside, beside = side_name("buccal", design.tooth), framing(around, buccal + occlusal / 3, up)
    above = framing(around, occlusal, occlusal_camera(design.case.segmentation).axes[1])
    pictures = {
        "The crown from the occlusal side.": picture([*jaw, (crown.mesh, _CROWN)], above),
        f"The crown from the {outside} side.": picture([*jaw, (crown.mesh, _CROWN)], beside),
    }
    if custom:
        alone = framing(custom.mesh.vertices, buccal + occlusal / 4, up, 0.25)
        pictures["The abutment in place."] = picture([*jaw, (custom.mesh, _TITANIUM)], beside)
        pictures["The abutment."] = picture([(custom.mesh, _TITANIUM)], alone)
    return pictures


def _with_lines(image: Image.Image, camera: Camera, curves: Sequence[np.ndarray]) -> Image.Image:
    """A picture with curves of (S, 2, 3) segments drawn over it."""
    size = _SMOOTHING * image.width
    mask = Image.new("L", (size, size))
    for segment in camera.project(np.concatenate(curves).reshape(-1, 3), size)[:, :2].reshape(-1, 4).tolist():
        ImageDraw.Draw(mask).line(segment, 255, max(size // 200, 1))
    image.paste(_RIM, mask=mask.resize(image.size, Image.Resampling.BOX))
    return image
