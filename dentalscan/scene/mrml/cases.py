"""The scans in a scene, and which of them are one patient's case.

A scanner exports a case as files in one folder whose names differ only in the words for their roles, such as
`UpperJawScan`, `LowerJawScan` and `BiteScan2`. Files that are loaded as a case are one, whatever their names.
"""

from __future__ import annotations

import hashlib
import re
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dentalscan.scene.mrml.labels import record_of
from dentalscan.scene.mrml.models import source_of
from dentalscan.scene.mrml.nodes import nodes_of, role_of

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode, vtkMRMLScene


_CASE = "DentalScan.case"
_BITE = frozenset({"bite", "bitescan", "occlusion", "buccal", "vestibular", "total", "totaljaw"})
_SCAN_BODY = frozenset({"scanbody", "scanbodies", "body", "bodies", "marker", "scanmarker", "alignment", "scanflag"})
_JAW = frozenset({"upper", "upperjaw", "upperjawscan", "maxilla", "maxillary", "u", "mx", "antagonist"})
_JAW |= {"lower", "lowerjaw", "lowerjawscan", "mandible", "mandibular", "l", "md"}
_FILLER = frozenset({"jaw", "arch", "scan", "abutment", "left", "right", "first", "second", "tissue", "gingiva"})


def scans_in(scene: vtkMRMLScene) -> list[vtkMRMLModelNode]:
    """The user's models, without those that DentalScan or Slicer made for display."""
    models = nodes_of(scene, "vtkMRMLModelNode")
    return [model for model in models if not role_of(model) and not model.GetHideFromEditors()]


def is_bite(model: vtkMRMLModelNode) -> bool:
    """Whether the name says that this is a scan of both jaws closed together."""
    words = set(_words(model))
    return bool(words & _BITE) and not words & _JAW


def shows_scan_body(model: vtkMRMLModelNode) -> bool:
    """Whether the name says that this jaw was scanned with scan bodies in place."""
    return not _SCAN_BODY.isdisjoint(_words(model))


def group_as_case(models: Iterable[vtkMRMLModelNode]) -> None:
    """Make these scans one case."""
    key = uuid.uuid4().hex
    for model in models:
        model.SetAttribute(_CASE, key)


def case_key(model: vtkMRMLModelNode) -> str:
    """What the scans of one case share. It is kept on the model, since saving the scene moves the model's file."""
    source = source_of(model)
    if source and not model.GetAttribute(_CASE):
        patient = [str(source.parent), *_patient_words(_words(model))]
        model.SetAttribute(_CASE, hashlib.sha256(ascii(patient).encode()).hexdigest()[:32])
    return model.GetAttribute(_CASE) or model.GetID()


def other_jaw_scans(model: vtkMRMLModelNode) -> list[vtkMRMLModelNode]:
    """The other scans of the model's case, without its bite scans."""
    others = (scan for scan in scans_in(model.GetScene()) if scan is not model and not is_bite(scan))
    return [scan for scan in others if case_key(scan) == case_key(model)]


def proposed_antagonist(model: vtkMRMLModelNode) -> vtkMRMLModelNode | None:
    """The case's one numbered scan of the other jaw, or None. A plain scan is preferred to one with scan bodies."""
    opposite = {"upper": "lower", "lower": "upper"}.get(_jaw(model), "unknown")
    scans = [scan for scan in other_jaw_scans(model) if _jaw(scan) == opposite]
    return _only([scan for scan in scans if not shows_scan_body(scan)] or scans)


def proposed_tissue_scan(model: vtkMRMLModelNode) -> vtkMRMLModelNode | None:
    """For a scan with scan bodies, the case's one numbered scan of the same jaw without them, or None."""
    if not shows_scan_body(model) or not _jaw(model):
        return None
    return _only([scan for scan in other_jaw_scans(model) if _jaw(scan) == _jaw(model) and not shows_scan_body(scan)])


def _jaw(model: vtkMRMLModelNode) -> str:
    return record_of(model).get("jaw", "")


def _only(scans: list[vtkMRMLModelNode]) -> vtkMRMLModelNode | None:
    return scans[0] if len(scans) == 1 else None


def _words(model: vtkMRMLModelNode) -> list[str]:
    """The name of the model's file, split at punctuation, capitals and digits."""
    source = source_of(model)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", source.stem if source else model.GetName() or "")
    return re.findall(r"\d+|[^\W\d_]+", name.lower())


def _patient_words(words: list[str]) -> list[str]:
    """A number may be the patient's, so all stay, but for the one that counts a case's bite scans."""
    roles = _BITE | _SCAN_BODY | _JAW | _FILLER
    if words and words[-1] in ("1", "2") and not _BITE.isdisjoint(words):
        words = words[:-1]
    return [word for word in words if word not in roles]
