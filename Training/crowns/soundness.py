"""Crowns and custom abutments as they come out of an STL file, against the true geometry of simulated sites."""

import io
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pymeshlab
import trimesh
from scipy.spatial import cKDTree
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkDoubleArray
from vtkmodules.vtkFiltersCore import vtkImplicitPolyDataDistance

from dentalscan.abutment.design import Design
from dentalscan.abutment.site.surfaces import sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import to_polydata
from dentalscan.segmentation.pipeline import segment
from Training.abutment.measurement_accuracy import design_for, simulated_sites
from Training.simulation.sites import SimulatedSite

# All lengths are in millimetres.
_WITHIN = 0.1  # by which a limit may be passed, given the scan's noise and the sampling
_RIM_WITHIN = 0.25
_ROOM_BESIDE = 2.6  # from the axis to any neighbour
_NEAR = 1.0
_DRAFT = -0.01  # the least part of a post's normals along its axis


def has_room(site: SimulatedSite, design: Design) -> bool:
    """Whether the true site has the height for a post and a crown above its rim, and the width for an abutment."""
    truth, prescription = site.truth, design.case.prescription
    cuff = truth.rim_heights.mean() - prescription.rules.margin_depth
    teeth = site.segmentation.mesh.centroids[site.segmentation.labels != 0] - truth.platform
    beside = np.linalg.norm(np.cross(teeth, truth.axis), axis=1)[
        teeth @ truth.axis < cuff + prescription.rules.post_least
    ]
    others = [np.linalg.norm(other.platform - truth.platform) / 2 for other in truth.others.values()]
    is_high = (truth.restorative_space or np.inf) - cuff >= prescription.rules.post_least + prescription.crown_thickness
    return bool(is_high and min([beside.min(initial=np.inf), *others]) >= _ROOM_BESIDE)


def faults_of(design: Design, site: SimulatedSite) -> list[str]:
    """What is wrong with the exported crown and, if there is one, the exported abutment."""
    if design.restoration.crown.problem:  # Nothing is exported.
        return []
    rules, custom, scan = design.case.prescription.rules, design.restoration.custom, site.segmentation
    teeth = sample_evenly(scan.mesh.submesh(scan.labels != 0), 20).points
    opposing = sample_evenly(site.antagonist, 20).points if site.antagonist else np.zeros((0, 3))
    crown = exported(design.restoration.crown.mesh)
    broken = {"the crown is no single solid": not _is_solid(crown), "the crown cuts itself": cuts_itself(crown)}
    broken["the crown enters a neighbour"] = signed_distances(crown, teeth).min(initial=0) < -_WITHIN
    broken["the crown enters the antagonist"] = signed_distances(crown, opposing).min(initial=0) < -_WITHIN
    if custom:
        solid, frame = exported(custom.mesh), custom.frame
        r, azimuth, z = frame.cylindrical(solid.triangles_center)
        inwards = np.einsum(
            "ni,ni->n", solid.face_normals @ frame.axes.T, unit(frame.local(solid.triangles_center) * [1, 1, 0])
        )
        _, bearings, heights = frame.cylindrical(custom.margin)
        on_channel = (r < custom.base.channel + 0.01) & (inwards < -0.9)
        on_post = ~on_channel & (z > np.interp(azimuth, bearings, heights, period=2 * np.pi) + _WITHIN)
        depths = (site.truth.rim[cKDTree(site.truth.rim).query(custom.margin)[1]] - custom.margin) @ site.truth.axis
        deepest = rules.deepest_margin(design.retention or "screw")
        broken |= {
            "the abutment is no single solid": not _is_solid(solid),
            "the post has an undercut": (
                solid.face_normals[on_post & (solid.area_faces > 1e-4)] @ custom.insertion_axis
            ).min()
            < _DRAFT,
            "the post stands out of the crown": signed_distances(
                crown, solid.triangles_center[on_post & (z > heights.max() + 1)]
            ).max(initial=0)
            > 0,
            "it is too near a neighbour": np.abs(signed_distances(solid, teeth)).min(initial=np.inf)
            < rules.neighbour_clearance_least - _WITHIN,
            "the margin shows": -depths.min() > rules.margin_exposed_most + _RIM_WITHIN,
            "the margin is too deep": depths.max() > deepest + _RIM_WITHIN,
        }
    return [fault for fault, is_broken in broken.items() if is_broken]


def report(paths: Sequence[Path], count: int) -> None:
    """Design with the network's labels, and print each fault and refusal, and then the counts."""
    roomy = refused = made = faulty = withheld = 0
    for index, site in enumerate(itertools.islice(simulated_sites(paths, 0.02, 0), count)):
        name = f"site {index} ({site.kind}, {site.tooth})"
        try:
            design = design_for(site, segment(site.segmentation.mesh))
        except DentalScanError as error:
            print(f"{name} has no design: {error}")
            continue
        room, problem, faults = has_room(site, design), design.restoration.problem, faults_of(design, site)
        withheld += bool(design.restoration.crown.problem)
        if faults or (room and problem):
            print(f"{name}: {'; '.join([*faults, *([f'refused, since {problem}'] if room and problem else [])])}")
        roomy, refused = roomy + room, refused + bool(room and problem)
        made, faulty = made + (not problem), faulty + bool(faults)
    print(f"\nOf {count} sites, {made} got a custom abutment, and {withheld} with a design got no crown.")
    print(f"{roomy} have room for one, and {refused} of those were refused.")
    print(f"{faulty} have a fault in the exported crown or abutment.")


def exported(mesh: Mesh) -> trimesh.Trimesh:
    """A mesh after a trip through an STL file."""
    stl = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(file_type="stl")
    return trimesh.load(io.BytesIO(stl), file_type="stl")


def _is_solid(mesh: trimesh.Trimesh) -> bool:
    return bool(mesh.is_volume and mesh.body_count == 1)


def cuts_itself(mesh: trimesh.Trimesh) -> bool:
    """Whether any two of its triangles cross."""
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(mesh.vertices, mesh.faces))
    meshes.compute_selection_by_self_intersections_per_face()
    return bool(meshes.current_mesh().selected_face_number())


def signed_distances(solid: trimesh.Trimesh, points: np.ndarray) -> np.ndarray:
    """The distances outside a solid of those points that are near it."""
    points = points[((points > solid.bounds[0] - _NEAR) & (points < solid.bounds[1] + _NEAR)).all(1)]
    field, distances = vtkImplicitPolyDataDistance(), vtkDoubleArray()
    field.SetInput(to_polydata(Mesh(np.asarray(solid.vertices), np.asarray(solid.faces))))
    field.FunctionValue(numpy_to_vtk(points, deep=True), distances)
    return vtk_to_numpy(distances).copy() if len(points) else np.zeros(0)
