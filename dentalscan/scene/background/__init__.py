"""Slow work, which runs in a worker process while Slicer stays usable."""
