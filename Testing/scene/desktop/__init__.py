"""Enough of the Slicer application to run the real panels, on real Qt, real MRML and Slicer's own `slicer.util`.

`pythonqt` makes PySide6 as strict as PythonQt. `widgets` and `application` stand in for the C++ classes and scripts
that the `slicer-core` wheel lacks, with only the members that the panels use. `check_members` compares those with
Slicer's and CTK's source.
"""
