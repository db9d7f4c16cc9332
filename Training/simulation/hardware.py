"""Implant hardware as a scanner sees it."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh, concatenate, transform_points, unit
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA


def revolve(profile: np.ndarray, spacing: float = 0.3) -> Mesh:
    """The surface swept about z by (N, 2) radius and height points, with edges of about `spacing` millimetres.

    It faces outwards if the profile runs up the side and then in towards the axis.
    """
    profile = np.asarray(profile, float)
    steps = np.ceil(np.linalg.norm(np.diff(profile, axis=0), axis=1) / spacing).astype(int)
    runs = [np.linspace(a, b, count, endpoint=False) for a, b, count in zip(profile, profile[1:], steps, strict=False)]
    radius, height = np.concatenate([*runs, profile[-1:]]).T[:, :, None]
    around = max(12, int(2 * np.pi * radius.max() / spacing))
    angle = np.linspace(0, 2 * np.pi, around, endpoint=False)
    vertices = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)
    index = np.arange(len(radius) * around).reshape(-1, around)
    index = np.where(radius > 0, index, index[:, :1])
    following = np.roll(index, -1, axis=1)
    corners = [index[:-1], following[:-1], following[1:], index[:-1], following[1:], index[1:]]
    mesh = Mesh(vertices.reshape(-1, 3), np.stack(corners, axis=-1).reshape(-1, 3))
    return mesh.submesh(mesh.areas > 1e-12)


def add_hardware(jaw: Segmentation, gap: int, rng: np.random.Generator) -> Segmentation:
    """Stand a healing abutment or a scan body of random make in a gap that has room. It is labelled as no tooth."""
    points = transform_points(jaw.pose, jaw.mesh.centroids)
    centre = jaw.arch.centre(gap) + rng.normal(0, 0.5, 3)
    gum = np.flatnonzero(jaw.labels == GINGIVA)
    foot = points[gum[np.argmin(np.linalg.norm((points[gum] - centre) * [1, 1, 0.1], axis=1))]]
    room = cKDTree(points[jaw.labels != GINGIVA, :2]).query(foot[:2])[0]
    if room < 1.9:
        return jaw
    radius = min(float(room) - 0.3, rng.uniform(2, 3.6))
    part = _random_part(radius, rng)

    axis = unit(np.array([*rng.normal(0, 0.12, 2), 1]))
    side = unit(np.cross(axis, rng.normal(size=3)))
    placement = np.eye(4)
    placement[:3] = np.stack([side, np.cross(axis, side), axis, foot], axis=1)
    local = transform_points(np.linalg.inv(placement), points)
    shown = (np.hypot(local[:, 0], local[:, 1]) > 0.9 * radius) | (np.abs(local[:, 2]) > 4) | (jaw.labels != GINGIVA)
    placed = part.transformed(placement)
    ground = points[gum[cKDTree(points[gum]).query(placed.centroids)[1]], 2]
    above = (placed.centroids[:, 2] > ground - 0.2) | (part.centroids[:, 2] > 0)
    added = placed.submesh(above).transformed(np.linalg.inv(jaw.pose))
    mesh = concatenate([jaw.mesh.submesh(shown), added])
    return replace(jaw, mesh=mesh, labels=np.pad(jaw.labels[shown], (0, len(added.faces))))


def _random_part(radius: float, rng: np.random.Generator) -> Mesh:
    is_scan_body = rng.random() < 0.5
    radius = min(radius, rng.uniform(2, 2.8)) if is_scan_body else radius
    top = rng.uniform(5, 11) if is_scan_body else rng.uniform(0.6, 4)
    edge, crown, screw = rng.uniform(0.15, 0.6), rng.uniform(0, 0.4), rng.uniform(0.5, 0.9)
    taper, depth = radius * rng.uniform(0.82, 1), rng.uniform(0, 1.5)
    profile = [(radius * 0.9, -3), (radius, 0), (taper, top - edge), (taper - edge, top), (screw, top + crown)]
    part = revolve(np.array([*profile, (screw * 0.8, top - depth), (0, top - depth)]), 0.5)
    if not is_scan_body:
        return part
    # A flat or a bevel tells the implant's rotation.
    x, y, z = part.vertices.T
    limit = radius - np.clip((z - top * rng.uniform(0.3, 0.6)) * rng.uniform(0.2, 3), 0, radius * rng.uniform(0.2, 0.6))
    return Mesh(np.stack([np.minimum(x, limit), y, z], axis=1), part.faces)
