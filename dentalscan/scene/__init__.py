"""What the two Slicer modules share: MRML conversion, the worker process, set-up of packages and the panels' base."""
