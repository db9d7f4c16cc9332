"""Child processes, for studies and for Slicer. They start with nothing but the standard library.

They are plain subprocesses. `multiprocessing` and the pools built on it would run a user's script again in each child,
cannot say which task a crash belonged to, and need threads in the parent, which Slicer's event loop starves.
"""
