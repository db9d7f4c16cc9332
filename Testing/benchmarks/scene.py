"""The Slicer modules' logic on real MRML, with its worker process. Nothing is drawn, since there is no application."""

import sys
import tempfile
from itertools import cycle

from Testing.benchmarks.clock import measure
from Testing.data import ROOT

sys.path += [str(ROOT / "ToothSegmentation"), str(ROOT / "DentalAbutment")]


def segmentation(setting):
    from ToothSegmentationLib import ToothSegmentationLogic

    logic, models = ToothSegmentationLogic(), []
    yield measure("load", lambda _: models.append(logic.load_scan(setting.scan)), 0)
    (model,) = models
    yield measure("segment", lambda p: logic.segment(model, device=setting.device, progress=p), setting.repeats)
    number = logic.result(model).teeth[0].number
    yield measure(
        "delete a tooth and undo", lambda _: (logic.delete(model, number), logic.undo(model)), setting.repeats
    )
    with tempfile.TemporaryDirectory() as folder:
        yield measure("every export", lambda _: logic.export(model, folder), setting.repeats)


def abutment(setting):
    from DentalAbutmentLib import DentalAbutmentLogic
    from ToothSegmentationLib import ToothSegmentationLogic

    logic, site, results = DentalAbutmentLogic(), setting.site("healing_abutment"), []
    model, site["antagonist"] = logic.load_scan(site.pop("scan")), logic.load_scan(site["antagonist"], "mm")

    number, (left, posterior, up) = site.pop("pin")
    ToothSegmentationLogic(logic.scene).segment(model, pin=(number, (-left, -posterior, up)), device=setting.device)

    def design(progress):
        results.append(logic.design(model, **site, device=setting.device, progress=progress))

    yield measure("design after segmenting", design, setting.repeats)
    if results:
        pose, shifts = logic.result(results[-1]).pose, cycle([0.1, -0.1])

        def drag(_):
            logic.move_implant(results[-1], pose.platform + next(shifts), pose.axis)

        yield measure("drag the implant", drag, setting.repeats)
