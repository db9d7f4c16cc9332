"""3D and slice views drawn by Slicer's own displayable managers."""

import slicer
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindow, vtkRenderWindowInteractor, vtkWindowToImageFilter


class View:
    """The 3D view, or the slice view with the given layout name."""

    def __init__(self, desktop, size, name=None):
        self.renderer, self.window, self.interactor = vtkRenderer(), vtkRenderWindow(), vtkRenderWindowInteractor()
        self.window.SetOffScreenRendering(True)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.window.SetInteractor(self.interactor)
        if name:
            factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
            managers = ("ModelSlice", "Markups")
            self.logic = slicer.vtkMRMLSliceLogic()
            self.logic.SetMRMLScene(desktop.scene)
            node = desktop.scene.GetSingletonNode(name, "vtkMRMLSliceNode")
            self.logic.SetSliceNode(node)
            node.SetDimensions(*size, 1)
            self.renderer.GetActiveCamera().ParallelProjectionOn()
        else:
            factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
            managers = ("Camera", "View", "Model", "Markups")
            node = desktop.scene.AddNewNodeByClass("vtkMRMLViewNode")
            node.SetLayoutName("1")
            node.SetBackgroundColor(0.75, 0.76, 0.9)
            node.SetBackgroundColor2(0.75, 0.76, 0.9)
            node.SetBoxVisible(False)
            node.SetAxisLabelsVisible(False)
        factory.SetMRMLApplicationLogic(desktop.logic)
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered(f"vtkMRML{manager}DisplayableManager"):
                factory.RegisterDisplayableManager(f"vtkMRML{manager}DisplayableManager")
        self.group = slicer.vtkMRMLDisplayableManagerGroup()
        self.group.Initialize(factory, self.renderer)
        self.group.SetMRMLDisplayableNode(node)

    def picture(self):
        self.renderer.ResetCameraClippingRange()
        for _ in range(2):  # Labels learn from one frame whether they are hidden in the next.
            self.window.Render()
        grab = vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return Image.fromarray(pixels.reshape(*self.window.GetSize()[::-1], 3)[::-1])
