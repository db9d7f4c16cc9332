"""Enough of the Slicer application to run the panels in CI, on real Qt, real MRML and Slicer's own `slicer.util`.

`pythonqt` makes PySide6 as strict as PythonQt. `widgets` and `application` stand in for the C++ classes and scripts
that the `slicer-core` wheel lacks. There are no views: what they show is tested in Slicer itself, by `Testing/desktop`.
"""
