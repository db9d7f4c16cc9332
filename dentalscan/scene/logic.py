"""What the two modules' logic classes have in common."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from os import PathLike as AnyPath
from pathlib import Path
from typing import TYPE_CHECKING

import slicer

from dentalscan.files.paths import PathLike
from dentalscan.scene.application import default_scene
from dentalscan.scene.background import jobs
from dentalscan.scene.background.dependencies import with_packages
from dentalscan.scene.background.task import Result, Steps, Task
from dentalscan.scene.background.worker import shared_worker
from dentalscan.scene.mrml.attachment import watch_scene
from dentalscan.scene.mrml.cases import group_as_case
from dentalscan.scene.mrml.models import add_model, load_model
from dentalscan.study import Study
from dentalscan.study.job import Job

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode, vtkMRMLScene


class Logic:
    """Works on one scene: by default Slicer's own, or a new one where there is no application.

    Each slow method `x` blocks and has a twin, `x_steps`, which `start` runs in the background.
    """

    def __init__(self, scene: vtkMRMLScene | None = None) -> None:
        self.scene = default_scene() if scene is None else scene
        self.worker = shared_worker()
        watch_scene(self.scene)
        # What markups need in order to be saved and measured, and a scene lacks unless the application made it.
        if not self.scene.IsNodeClassRegistered("vtkMRMLMarkupsJsonStorageNode"):
            self.scene.RegisterNodeClass(slicer.vtkMRMLMarkupsJsonStorageNode())
        if not self.scene.GetFirstNodeByClass("vtkMRMLSelectionNode"):
            self.scene.AddNode(slicer.vtkMRMLSelectionNode())

    def load_scan(self, path: PathLike, units: str | None = None) -> vtkMRMLModelNode:
        """Add a scan file to the scene as a model node.

        Args:
            path: An STL, PLY, OBJ, VTK or VTP file.
            units: The file's unit, if that is not millimetres.

        Example::

            scan = logic.load_scan("lower.stl")
        """
        return load_model(self.scene, path, units)

    def load_case(self, paths: Iterable[PathLike]) -> list[vtkMRMLModelNode]:
        """Add the files of one patient's case as model nodes. If one cannot be read, none is added."""
        return self.start(self.load_case_steps(paths)).wait()

    def load_case_steps(self, paths: Iterable[PathLike]) -> Steps[list[vtkMRMLModelNode]]:
        """The files are read in the worker."""
        files, models = [Path(path) for path in paths], []
        for path, mesh in zip(files, (yield partial(jobs.read, files)), strict=True):
            models.append(add_model(self.scene, mesh, path))
        group_as_case(models)
        return models

    def start(self, steps: Steps[Result]) -> Task[Result]:
        """Begin slow work and return at once."""
        return Task(with_packages(steps), self.worker)


def study_steps(job: Job, inputs: PathLike | Iterable[PathLike], out: PathLike, workers: int | None) -> Steps[Study]:
    """Run a batch in the worker. Nothing is added to the scene."""
    paths = [inputs] if isinstance(inputs, str | AnyPath) else list(inputs)
    return (yield partial(jobs.study, job, paths, out, workers=workers))
