"""Scans that the network has numbered, and ways to put an implant into one without the simulator."""

from dataclasses import replace
from functools import cache

import numpy as np

import dentalscan
from dentalscan.abutment.site.gap import place_of
from dentalscan.mesh.mesh import concatenate
from dentalscan.resources import SAMPLE_SCAN
from Testing.data import DATA

IMPLANT = DATA / "implant"
CASE = IMPLANT / "case"


@cache
def sample():
    return dentalscan.segment(SAMPLE_SCAN)


@cache
def case():
    return dentalscan.segment(CASE / "lower.ply")


@cache
def edentulous():
    return dentalscan.segment(DATA / "raw" / "upper-edentulous-spans-200k.ply")


def seat(scan, tooth, along=0.0, depth=3.0, tilt=(0.0, 0.0)):
    """The rigid matrix of an implant under the ridge's crest, `along` mm mesial of a tooth's place.

    `tilt` is in degrees, towards the mesial and the buccal side.
    """
    place = place_of(scan, tooth)
    points = place.local(scan.mesh.centroids[scan.labels == 0])
    strip = points[(np.abs(points[:, 0] - along) < 0.3) & (np.abs(points[:, 1]) < 5)]
    frame = place.moved(place.to_scan(strip[strip[:, 2].argmax()]), np.append(np.tan(np.radians(tilt)), 1) @ place.axes)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([np.cross(frame.axes[1], frame.up), *frame.axes[1:], frame.raised(-depth).origin])
    return matrix


def with_meshes(scan, *meshes):
    """A scan with more surfaces, which are no teeth."""
    added = concatenate([scan.mesh, *meshes])
    return replace(scan, mesh=added, labels=np.pad(scan.labels, (0, len(added.faces) - len(scan.labels))))
