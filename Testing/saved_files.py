"""One mesh saved in the many ways that scanners and editors save it, without our own writers."""

import struct

import numpy as np


def binary_stl(mesh, header=b"scanner", count=None, tail=b""):
    facets = np.zeros(len(mesh.faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
    facets["corners"] = mesh.vertices[mesh.faces]
    return header.ljust(80) + struct.pack("<I", len(facets) if count is None else count) + facets.tobytes() + tail


def _lines(form, rows):
    return (form * len(rows) % tuple(np.ravel(rows).tolist())).encode()


def ascii_stl(mesh, name=b"jaw", number="%.17g"):
    facet = (
        " facet normal 0 0 1\n  outer loop\n" + f"   vertex {number} {number} {number}\n" * 3 + "  endloop\n endfacet\n"
    )
    return b"solid %s\n%sendsolid %s\n" % (name, _lines(facet, mesh.vertices[mesh.faces]), name)


def obj(mesh, corner="%d", vertex="v %.17g %.17g %.17g", before=b"", between=b"", faces=None):
    faces = mesh.faces + 1 if faces is None else faces
    polygons = _lines("f" + f" {corner}" * faces.shape[1] + "\n", faces.repeat(corner.count("%"), axis=1))
    return before + _lines(vertex + "\n", mesh.vertices) + between + polygons


def ply(mesh, encoding="binary_little_endian", texture=False, polygons=None):
    """With vertex colours and face colours, and perhaps a texture."""
    polygons = mesh.faces.tolist() if polygons is None else polygons
    header = f"ply\nformat {encoding} 1.0\ncomment TextureFile gone.png\nelement vertex {len(mesh.vertices)}\n"
    header += "property float x\nproperty float y\nproperty float z\nproperty uchar red\n"
    header += f"element face {len(polygons)}\nproperty list uchar int vertex_indices\n"
    header += "property list uchar float texcoord\n" * texture + "property uchar green\nend_header\n"
    rows = [("fffB", [*vertex, 200]) for vertex in mesh.vertices.tolist()]
    for index, corners in enumerate(polygons):
        size = len(corners)
        uv = [2 * size, *[0.5] * 2 * size] * texture
        rows.append((f"B{size}i" + f"B{2 * size}f" * texture + "B", [size, *corners, *uv, index % 256]))
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, values)) + "\n" for _, values in rows)).encode()
    order = ">" if "big" in encoding else "<"
    return header.encode() + b"".join(struct.pack(order + form, *values) for form, values in rows)


def ply_strips(mesh):
    """Each face is a strip of its own, with a repeated corner, as programs write to join strips."""
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(mesh.vertices)}\n"
    header += "property float x\nproperty float y\nproperty float z\n"
    header += "element tristrips 1\nproperty list int int vertex_indices\nend_header\n"
    indices = [index for a, b, c in mesh.faces.tolist() for index in (a, a, a, b, c, -1)][:-1]
    strips = struct.pack(f"<{len(indices) + 1}i", len(indices), *indices)
    return header.encode() + mesh.vertices.astype("<f4").tobytes() + strips


def ascii_vtk(mesh, grid=False):
    points, faces = len(mesh.vertices), len(mesh.faces)
    dataset, cells = ("UNSTRUCTURED_GRID", "CELLS") if grid else ("POLYDATA", "POLYGONS")
    text = f"# vtk DataFile Version 3.0\njaw\nASCII\nDATASET {dataset}\nPOINTS {points} float\n".encode()
    text += _lines("%.17g %.17g %.17g\n", mesh.vertices) + f"{cells} {faces} {4 * faces}\n".encode()
    return text + _lines("3 %d %d %d\n", mesh.faces) + (f"CELL_TYPES {faces}\n" + "5\n" * faces).encode() * grid


def windows(data):
    return data.replace(b"\n", b"\r\n")


WAYS = {
    "binary.stl": binary_stl,
    "solid-header.stl": lambda mesh: binary_stl(mesh, b"solid facet exported by a scanner\n"),
    "no-count.stl": lambda mesh: binary_stl(mesh, count=0),
    "padded.stl": lambda mesh: binary_stl(mesh, tail=b"\r\n"),
    "ascii.stl": ascii_stl,
    "named-vertex.stl": lambda mesh: ascii_stl(mesh, "vertex 1 Müller".encode("cp1252")),
    "windows.stl": lambda mesh: b"\xef\xbb\xbf" + windows(ascii_stl(mesh)),
    "CAPITALS.STL": lambda mesh: ascii_stl(mesh).upper(),
    "decimal-commas.stl": lambda mesh: ascii_stl(mesh).replace(b".", b","),
    "colour.ply": ply,
    "big-endian.ply": lambda mesh: ply(mesh, "binary_big_endian"),
    "texture.ply": lambda mesh: ply(mesh, texture=True),
    "windows.PLY": lambda mesh: windows(ply(mesh, "ascii", texture=True)),
    "old-mac.ply": lambda mesh: ply(mesh, "ascii").replace(b"\n", b"\r"),
    "old-mac-binary.ply": lambda mesh: ply(mesh).replace(b"\n", b"\r", 12),
    "strips.ply": ply_strips,
    "really-a-ply.stl": ply,
    "plain.obj": obj,
    "normals.obj": lambda mesh: obj(mesh, "%d//1", between=b"vn 0 0 1\n"),
    "groups.obj": lambda mesh: obj(
        mesh, "%d/%d/1", before=b"mtllib gone.mtl\no jaw\n", between=b"g a\nusemtl b\ns 1\n"
    ),
    "colours.obj": lambda mesh: obj(mesh, vertex="v  %.17g\t%.17g %.17g 0.9 0.5 0.5"),
    "relative.obj": lambda mesh: obj(mesh, faces=mesh.faces - len(mesh.vertices)),
    "windows.OBJ": lambda mesh: b"\xef\xbb\xbf" + windows(obj(mesh, before=b"# C:\\scans\\2024\\\n")).rstrip(),
    "old-mac.obj": lambda mesh: obj(mesh).replace(b"\n", b"\r"),
    "continued.obj": lambda mesh: obj(mesh, vertex="v %.17g %.17g \\\n%.17g"),
    "ascii.vtk": ascii_vtk,
    "windows.VTK": lambda mesh: windows(ascii_vtk(mesh)),
    "grid.vtk": lambda mesh: ascii_vtk(mesh, grid=True),
}
