"""Reading and writing mesh files. Each format has a module, whose errors name the cause; `reading` adds the file.

STL, PLY and OBJ need numpy alone, because Slicer's own process opens and exports scans before any package is installed.
Nor would trimesh's readers do. They take some cut files for whole ones, refuse a binary PLY of mixed polygons, and
misplace the faces of an OBJ with several materials or with negative indices. Labels are kept by face, so order matters.
"""
