"""A crown for each missing tooth: inferred from the other teeth, and then seated in its gap."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.restoration.crown.contacts import OCCLUSAL, erupted, in_contact, seated
from dentalscan.abutment.restoration.crown.crown import KEPT, Crown
from dentalscan.abutment.restoration.crown.fit import CrownFit, crown_samples, fine_detail, first_pose, fit_crown
from dentalscan.abutment.restoration.crown.inference import MOST_RESIDUAL, Anchor, Belief, infer_crowns
from dentalscan.abutment.restoration.crown.mirroring import towards_mirrored
from dentalscan.abutment.restoration.crown.model import POSITION, ArchModel, load_model, side_of
from dentalscan.abutment.restoration.crown.relief import near
from dentalscan.abutment.rings import ring_normals
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.site.surfaces import faces_within, sample_evenly
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import typical_widths
from dentalscan.teeth.numbers import ARCH, GINGIVA, contralateral, slot_of

_MOST_FITS = 10  # teeth that are fitted for each missing one
_LEAST_AREA = 20.0  # square millimetres of a tooth that is worth fitting
_DETAIL_SHARE = 0.7  # of the opposite tooth's fine anatomy that is carried over
_DETAIL_SAMPLES = 3000  # from which that anatomy is read
_IMPLANT_ERRORS = np.array([2.0, 3.0])  # mm between an implant and its crown, along the arch and across it
_GAP_ERRORS = np.array([0.8, 5.0])  # and between the middle of a single gap and its crown
_OFF_CENTRE = 2.0  # mm from the middle of a gap that it fills, beyond which a crown stands in its neighbour
_SQUEEZED = 0.72  # A span that has shrunk to this share of its teeth's usual width holds fewer of them.
_BOX = ((-10, -9, -9), (10, 9, 12))  # corners in mm about a site, within which the surroundings are sampled
_DENSITY = 30.0  # samples to the square millimetre
_FLUSH = 0.1  # mm from a tooth's tangent plane
_BORDER_ERROR = 0.45  # mm beyond its labelled border that a tooth may reach: about one downsampled triangle
_PLANE = np.stack(np.meshgrid(*[np.arange(-7, 7, 0.3)] * 2), axis=-1).reshape(-1, 2)  # mm


def propose_crowns(
    segmentation: Segmentation,
    sites: Sequence[Site],
    antagonist: Mesh | None = None,
    implants: Mapping[int, np.ndarray] | None = None,
    model: ArchModel | None = None,
) -> list[Crown]:
    """A crown for each site. `implants` has a point on each known implant's axis, at about the level of the neck."""
    model, implants = model or load_model(segmentation.jaw), implants or {}
    rows = {site.tooth: _row(segmentation, site, {*implants, *(each.tooth for each in sites)}) for site in sites}
    fits = _fit_teeth(segmentation, model, list(rows))
    anchors = [_anchor(segmentation, tooth, point, _IMPLANT_ERRORS) for tooth, point in implants.items()]
    middles = {
        site: _anchor(segmentation, site.tooth, site.gap.mean(0), _GAP_ERRORS)
        for site in sites
        if site.gap is not None and len(rows[site.tooth]) == 1
    }
    missing = sorted({tooth for row in rows.values() for tooth in row})
    beliefs = infer_crowns(model, fits, missing, [*anchors, *middles.values()])
    for site, middle in middles.items():
        spare = (site.gap_width or 0) - typical_widths(segmentation.jaw)[slot_of(site.tooth)]
        beliefs[site.tooth] = _in_gap(beliefs[site.tooth], middle, _OFF_CENTRE + max(spare, 0) / 2)
    return [_crown(segmentation, site, rows[site.tooth], model, fits, beliefs, antagonist) for site in sites]


def _anchor(segmentation: Segmentation, tooth: int, point: np.ndarray, errors: np.ndarray) -> Anchor:
    side = side_of(tooth)
    return Anchor(
        tooth, transform_points(segmentation.pose, point) * side, segmentation.arch.axes(tooth)[:2] * side, errors
    )


def _in_gap(belief: Belief, middle: Anchor, slack: float) -> Belief:
    """The belief, moved to the middle of its gap if it lies over `slack` mm along the arch from there.

    The model knows only whole arches, so it expects a crown where a neighbour may since have drifted.
    """
    mean = belief.mean.copy()
    offsets = middle.directions @ (middle.point - mean[POSITION])
    if abs(offsets[0]) > slack:
        mean[POSITION] += offsets @ middle.directions
    return replace(belief, mean=mean)


def _row(segmentation: Segmentation, site: Site, wanted: set[int]) -> list[int]:
    """The missing teeth that share a site's span, from mesial to distal: all that it has room for, or at a free end
    those up to the last that is wanted."""
    arch, slot = ARCH[segmentation.jaw], slot_of(site.tooth)
    outwards = arch if slot >= len(arch) // 2 else arch[::-1]
    mesial, distal = (None if number is None else outwards.index(number) for number in site.neighbours)
    row = list(outwards[0 if mesial is None else mesial + 1 : distal])
    if site.gap_width is None:
        kept = [index for index, tooth in enumerate(row) if tooth in wanted]
        return row[min(kept) if mesial is None else 0 : max(kept) + 1 if distal is None else None]
    if (
        site.gap_width < _SQUEEZED * typical_widths(segmentation.jaw)[[slot_of(tooth) for tooth in row]].sum()
        and len(row) < 4
    ):
        return [tooth for tooth in row if tooth in wanted]
    return row


def _fit_teeth(segmentation: Segmentation, model: ArchModel, missing: Sequence[int]) -> dict[int, CrownFit]:
    """The states of the teeth that say most about the missing ones: those beside them, and beside their opposites."""
    areas = np.bincount(segmentation.labels, segmentation.mesh.areas)
    present = [number for number in np.flatnonzero(areas > _LEAST_AREA).tolist() if number != GINGIVA]
    chosen: set[int] = set()
    for tooth in missing:
        slots = slot_of(tooth), slot_of(contralateral(tooth))
        chosen.update(sorted(present, key=lambda other: min(abs(slot_of(other) - slot) for slot in slots))[:_MOST_FITS])
    samples = {tooth: crown_samples(segmentation, tooth) for tooth in sorted(chosen)}
    return {
        tooth: fit_crown(model.shape_of(tooth), each, first_pose(segmentation, tooth, each))
        for tooth, each in samples.items()
    }


def _crown(
    segmentation: Segmentation,
    site: Site,
    row: Sequence[int],
    model: ArchModel,
    fits: Mapping[int, CrownFit],
    beliefs: Mapping[int, Belief],
    antagonist: Mesh | None,
) -> Crown:
    tooth, shape = site.tooth, model.shape_of(site.tooth)

    def to_scan(number: int) -> np.ndarray:
        return np.linalg.inv(segmentation.pose) @ np.diag([*side_of(number), 1])

    def expected(number: int) -> np.ndarray:
        return transform_points(to_scan(number), model.shape_of(number).placed(beliefs[number].mean))

    frame = replace(site.frame, origin=transform_points(to_scan(tooth), beliefs[tooth].mean[POSITION]))
    teeth, numbers = _teeth_around(segmentation, frame)
    surfaces = {}
    for name, neighbour, index in zip(
        ("mesial", "distal"), site.neighbours, row.index(tooth) + np.array([-1, 1]), strict=True
    ):
        if 0 <= index < len(row):
            surfaces[name] = _plane_between(expected(tooth), expected(row[index]), frame.up)
        elif (numbers == neighbour).any():
            surfaces[name] = teeth[numbers == neighbour]
    if antagonist and len(over := faces_within(antagonist, frame, *_BOX)):
        surfaces[OCCLUSAL] = sample_evenly(antagonist.submesh(over), _DENSITY).points

    to_side = np.linalg.inv(to_scan(tooth))
    state = seated(
        shape, beliefs[tooth], {name: transform_points(to_side, each[::3]) for name, each in surfaces.items()}
    )
    rings, opposite = shape.placed(state), contralateral(tooth)
    mirrored = opposite if opposite in fits and fits[opposite].residual < MOST_RESIDUAL else None
    if mirrored:
        rings = towards_mirrored(rings, tooth, model, fits)
        fitted = shape.placed(fits[mirrored].state)
        detail = fine_detail(fitted, crown_samples(segmentation, mirrored, _DETAIL_SAMPLES))
        rings = rings + _DETAIL_SHARE * detail[..., None] * ring_normals(rings)
    others = teeth[~np.isin(numbers, [number for number in site.neighbours if number])]
    rings = transform_points(to_scan(tooth), rings)
    if OCCLUSAL in surfaces:
        rings = erupted(rings, surfaces[OCCLUSAL], frame.up)
    rings = in_contact(rings, surfaces, others)
    surfaces = {name: kept for name, points in surfaces.items() if len(kept := points[near(rings, points, KEPT)])}
    return Crown(rings, surfaces, others[near(rings, others, KEPT)], mirrored)


def _teeth_around(segmentation: Segmentation, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) points on whatever may be a tooth near a site, and their (N,) labels.

    That includes gingiva which carries a tooth's surface on without a crease, since a border can lie too high. A
    papilla stands out from the tooth, and is left for the crown to press aside.
    """
    faces = faces_within(segmentation.mesh, frame, *_BOX)
    samples = sample_evenly(segmentation.mesh.submesh(faces), _DENSITY)
    numbers = segmentation.labels[faces[samples.faces]]
    kept, gum = numbers != GINGIVA, np.flatnonzero(numbers == GINGIVA)
    teeth = samples[kept]
    distances, nearest = cKDTree(teeth.points, balanced_tree=False).query(
        samples.points[gum], distance_upper_bound=_BORDER_ERROR
    )
    gum, beside = gum[np.isfinite(distances)], teeth[nearest[np.isfinite(distances)]]
    kept[gum] = np.abs(np.einsum("ni,ni->n", samples.points[gum] - beside.points, beside.normals)) < _FLUSH
    return samples.points[kept], numbers[kept]


def _plane_between(own: np.ndarray, other: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(N, 3) points of the upright plane at which two proposed crowns meet. Both crowns find the same one."""
    step = other.mean((0, 1)) - own.mean((0, 1))
    along = unit(step - up * (step @ up))
    middle = (other.mean((0, 1)) + own.mean((0, 1))) / 2
    middle += along * (((own @ along).max() + (other @ along).min()) / 2 - middle @ along)
    return middle + _PLANE @ np.stack([np.cross(up, along), up])
