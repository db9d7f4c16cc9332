"""Tooth numbers as arrays of a mesh file, both ways."""

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.contents import MeshFile
from dentalscan.mesh.mesh import Mesh
from dentalscan.teeth.notation import UNIVERSAL_GINGIVA, from_universal
from dentalscan.teeth.numbers import ARCH, GINGIVA, JAWS, PRIMARY, successor, successors

# The names that other extensions give to Universal numbers on the points.
_UNIVERSAL_ARRAYS = ("Universal_ID", "UniversalID", "PredictedID")


def point_labels(mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """(V,) the label that most of each vertex's faces have. A tie goes to a tooth, and an unused vertex is gingiva."""
    corners, at_corners = mesh.faces.ravel(), np.repeat(labels.astype(np.int32), 3)
    result = np.full(len(mesh.vertices), GINGIVA, np.int32)
    result[corners] = at_corners
    disputed = np.zeros(len(result), bool)
    disputed[corners[result[corners] != at_corners]] = True
    voters = disputed[corners]
    votes = np.zeros((disputed.sum(), labels.max() + 1), np.int32)
    np.add.at(votes, ((np.cumsum(disputed) - 1)[corners[voters]], at_corners[voters]), 1)
    result[disputed] = labels.max() - votes[:, ::-1].argmax(axis=1)
    return result


def face_labels(mesh: Mesh, on_points: np.ndarray) -> np.ndarray:
    """(F,) the label that two of each face's corners have, or else its first corner's."""
    a, b, c = on_points[mesh.faces.T]
    return np.where(b == c, b, a)


def labels_in(contents: MeshFile) -> tuple[np.ndarray, list[str]] | None:
    """A file's (F,) FDI numbers, with a warning if its arrays disagree. None if it labels no tooth.

    A result holds its labels three times, and an editor changes one array. So the one that differs from the other
    two is the corrected one.
    """
    mesh, cells = contents.mesh, contents.cell_arrays.get("FDI")
    names = [name for name in (*_UNIVERSAL_ARRAYS, "FDI") if name in contents.point_arrays]
    if cells is not None:
        names = [name for name in names if name in ("Universal_ID", "FDI")]
    copies = {f"point array {name}": _as_fdi(name, contents.point_arrays[name]) for name in names}
    if cells is not None:
        cells = _as_fdi("FDI", cells)
        copies = {"cell array FDI": point_labels(mesh, cells)} | copies
    if not copies:
        return None
    exact = next((copy for name, copy in copies.items() if name.endswith("FDI")), None)
    for name, copy in copies.items():
        if exact is not None and not name.endswith("FDI"):  # Universal numbers cannot say that a tooth is primary.
            copies[name] = _as_primary(copy, exact)
    agreeing = {name: sum(np.array_equal(copy, other) for other in copies.values()) for name, copy in copies.items()}
    chosen = min(agreeing, key=agreeing.__getitem__)
    labels = cells if cells is not None and chosen.startswith("cell") else face_labels(mesh, copies[chosen])
    if not labels.any():
        return None
    if agreeing[chosen] == len(copies):
        return labels, []
    return labels, [f"Its label arrays differ, and the {chosen} was taken for the corrected one."]


def _as_primary(permanent: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Permanent numbers, changed to the primary ones that an array of FDI numbers has for those teeth."""
    restored, present = np.where(successors(exact) == permanent, exact, permanent), np.unique(exact).tolist()
    for number in present:
        if successor(number) not in present:
            restored[permanent == successor(number)] = number
    return restored


def _as_fdi(name: str, values: np.ndarray) -> np.ndarray:
    """ShapeAXI keeps an array's name when it fills it with FDI numbers, and then gives the gingiva 0."""
    if values.ndim != 1:
        raise DentalScanError(f"its array {name} has more than one number for each point or cell")
    used = np.unique(values)
    is_fdi = _is_one_jaw(used) and (name == "FDI" or GINGIVA in used)
    is_universal = name != "FDI" and set(used.tolist()) <= set(range(UNIVERSAL_GINGIVA + 1))
    is_universal = is_universal and _is_one_jaw(from_universal(used))
    if is_fdi and is_universal and used.any():
        raise DentalScanError(f"its array {name} could hold FDI or Universal numbers; name it FDI, or give gingiva 33")
    if not (is_fdi or is_universal):
        raise DentalScanError(f"its array {name} does not hold the numbers of one jaw's teeth")
    return (values if is_fdi else from_universal(values)).astype(np.int64)


def _is_one_jaw(numbers: np.ndarray) -> bool:
    return any(np.isin(numbers, [GINGIVA, *ARCH[jaw], *PRIMARY[jaw]]).all() for jaw in JAWS)
