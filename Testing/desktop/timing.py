"""How long Slicer stops answering at each step of the tutorial, on jaws of 200,000 faces. It passes no judgement."""

import contextlib
import time

import numpy as np
import qt
import slicer
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

from DentalAbutmentLib.display import DESIGN_CHANGED
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.polydata import from_polydata, to_polydata
from dentalscan.mesh.topology import subdivide
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from Testing.desktop.abutment import save_report
from Testing.desktop.teeth import buccal_stretch, top_of

FACES, DRAG_STEPS = 200_000, 40


def enlarged(source, path):
    mesh, decimation = read_mesh(source), vtkQuadricDecimation()
    while len(mesh.faces) < FACES:
        mesh = subdivide(mesh)
    decimation.SetInputData(to_polydata(mesh))
    decimation.SetTargetReduction(1 - FACES / len(mesh.faces))
    decimation.Update()
    write_mesh(path, from_polydata(decimation.GetOutput()))
    return path


@contextlib.contextmanager
def longest_stall(step):
    """The longest gap between two ticks of a timer, and how much of it Slicer's own thread was working."""
    ticks, timer = [], qt.QTimer()

    def tick():
        ticks.append((time.perf_counter(), time.thread_time()))

    timer.connect("timeout()", tick)
    timer.start(1)
    tick()
    yield
    tick()
    timer.stop()
    wall, working = np.diff(ticks, axis=0).max(axis=0)
    print(f"Measured: {step}: longest stall {wall:.2f} s, main thread busy for at most {working:.2f} s")


def drag(user, nodes, view):
    """Count the new designs while the axis is dragged. The last comes on letting go, and is left out."""
    updates, scene, start = [], slicer.mrmlScene, nodes.handles[1]
    observer = scene.AddObserver(DESIGN_CHANGED, lambda *_event: updates.append(time.perf_counter()))
    user.drag(start, [0, -DRAG_STEPS], view, DRAG_STEPS)
    scene.RemoveObserver(observer)
    nodes.implant.SetNthControlPointPositionWorld(1, *start)
    user.settle()
    rate = 1 / np.diff(updates[:-1]).mean()
    print(f"Measured: drag in view {view}: {rate:.1f} updates a second, from {len(updates) - 1} in {DRAG_STEPS} moves")


def test_timing(user):
    paths = [enlarged(source, user.folder / source.name) for source in (SAMPLE_SCAN, SAMPLE_ANTAGONIST)]
    for path in paths:
        slicer.util.loadModel(str(path))
    user.settle()
    with longest_stall("open Tooth Segmentation"):
        panel = user.open("ToothSegmentation")
        user.wait(panel)
    ui = panel.ui
    ui.exportPath.currentPath = str(user.folder / "out")

    def press(step, button):
        with longest_stall(step):
            user.click(button)
            user.wait(panel)

    press("number both jaws", ui.applyButton)
    with longest_stall("click a tooth in 3D"):
        user.click_at(top_of(panel, 45))
    press("delete a tooth", ui.deleteButton)
    press("undo", ui.undoButton)
    press("turn to the other jaw", panel.chart.buttons[16])
    press("turn back", panel.chart.buttons[46])
    user.click(ui.drawButton)
    for point in buccal_stretch(panel.teeth, 46):
        user.click_at(point)
    press("use a border", ui.redrawButton)
    ui.correctSection.collapsed, ui.exportSection.collapsed = True, False
    ui.teeth3dsCheck.checked = ui.vtkCheck.checked = True
    press("every export", ui.exportButton)

    with longest_stall("open Dental Abutment"):
        panel = user.open("DentalAbutment")
        user.wait(panel)
    user.choose(panel.ui.implantBox, "OSSTEM R")
    press("design", panel.ui.applyButton)
    with longest_stall("change the series"):
        user.choose(panel.ui.implantBox, "STRAUMANN RC")
        user.wait(panel)
    with longest_stall("drag in a section"):
        drag(user, panel.nodes, "Red")
    with longest_stall("drag in 3D"):
        drag(user, panel.nodes, "1")
    press("show the crown", panel.ui.restorationSection)
    with longest_stall("move a slider"):
        panel.ui.taperSlider.value += 10
        user.wait(panel)
    with longest_stall("save the report"):
        save_report(user, panel)
    with longest_stall("delete the antagonist"):
        slicer.mrmlScene.RemoveNode(panel.ui.antagonistSelector.currentNode())
        user.wait(panel)
    panel = user.open("ToothSegmentation")
    ui.correctSection.collapsed, ui.exportSection.collapsed = False, True
    user.click(panel.chart.buttons[47])
    press("correct a jaw that has a design", ui.deleteButton)
