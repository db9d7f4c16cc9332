"""Crowns moved and resized where they stand."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import crown_centres
from dentalscan.teeth.numbers import LABELS
from Training.simulation.extraction import close_gap, extract
from Training.simulation.surfaces import smooth


def move_crowns(jaw: Segmentation, changes: Mapping[int, tuple[np.ndarray, np.ndarray]]) -> Mesh:
    """Give each label named a 3 x 3 matrix about its crown's centre and a (3,) shift. The surface between follows."""
    mesh = jaw.mesh
    label = np.zeros(len(mesh.vertices), np.int64)
    label[mesh.faces] = jaw.labels[:, None]
    centres, strain, shift = np.zeros((LABELS, 3)), np.zeros((LABELS, 3, 3)), np.zeros((LABELS, 3))
    for number, centre in crown_centres(mesh, jaw.labels).items():
        centres[number] = centre
    for number, (matrix, step) in changes.items():
        strain[number], shift[number] = matrix - np.eye(3), step
    steps = np.einsum("nij,nj->ni", strain[label], mesh.vertices - centres[label]) + shift[label]
    return Mesh(mesh.vertices + smooth(Mesh(steps, mesh.faces), np.ones(len(steps), bool), 8, 0.9).vertices, mesh.faces)


def with_milk_molars(jaw: Segmentation, quadrant: int, rng: np.random.Generator) -> Segmentation:
    """One side of a jaw in the jaw frame as a child has it, from an adult's side with a full row of teeth.

    A second milk molar is shaped like a small first molar, and is numbered as the premolar that will replace it. So
    the first molar shrinks into that place, and the second stands in for the first.
    """
    tens = 10 * quadrant
    if (jaw.labels == tens + 8).any():
        jaw = extract(jaw, [tens + 8], rng)
    jaw = close_gap(jaw, tens + 5, rng)
    sizes = {6: [0.88, 0.82, 0.78], 7: [1.07, 1.03, 1.03]}
    if rng.random() < 0.7:
        sizes |= {3: [0.85, 0.82, 0.75], 4: [1.08, 0.9, 0.75]}
    changes = {}
    for position, size in sizes.items():
        axes = jaw.arch.axes(tens + position)
        changes[tens + position] = axes.T @ np.diag(rng.normal(size, 0.02)) @ axes, np.array([0, 0, 3 * (size[2] - 1)])
    labels = jaw.labels - np.isin(jaw.labels, [tens + 6, tens + 7])
    return replace(jaw, mesh=move_crowns(jaw, changes), labels=labels)
