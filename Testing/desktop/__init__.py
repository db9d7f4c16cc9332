"""The tutorial, walked in desktop Slicer with the mouse: make test-slicer SLICER=/path/to/Slicer

`__main__` runs outside Slicer and starts it twice, with `install` and then with `inside`.
"""
