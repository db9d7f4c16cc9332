"""Training and evaluation of both networks. Runs without Slicer."""
