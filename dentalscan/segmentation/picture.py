"""The view onto the biting surfaces, with each tooth's number, laid out as on a dental chart."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dentalscan.mesh.mesh import transform_points
from dentalscan.mesh.render.picture import framing, shade
from dentalscan.mesh.render.rasteriser import Camera
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.notation import COLOURS, label, with_alternative

_INK, _FAINT, _WHITE, _AMBER = (30, 34, 42), (105, 110, 120), (255, 255, 255), (255, 190, 40)


def occlusal_camera(segmentation: Segmentation) -> Camera:
    """The patient's right is on the picture's left; the incisors are at the top of an upper jaw, below in a lower."""
    _, front, occlusal = segmentation.pose[:3, :3]
    mesh = segmentation.mesh
    points = mesh.vertices[mesh.faces[:: len(mesh.faces) // 20_000 + 1, 0]]
    from_middle = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    near = points[from_middle <= 3 * np.median(from_middle)]  # Debris far away would shrink the jaw.
    return framing(near, occlusal, front if segmentation.jaw == "upper" else -front)


def draw_segmentation(segmentation: Segmentation, size: int = 900, notation: str = "FDI") -> Image.Image:
    """A square picture. A doubtful number is amber with its alternative and a question mark, and a missing
    tooth's is struck out."""
    camera = occlusal_camera(segmentation)
    image = shade(segmentation.mesh, COLOURS[segmentation.labels], camera, size)
    # The marks are drawn large and scaled down, since pillow does not smooth the edges of shapes.
    marks = Image.new("RGBA", (3 * size, 3 * size))
    draw, font = ImageDraw.Draw(marks), ImageFont.load_default(3 * max(size / 42, 11))

    def badge(point: np.ndarray, text: str, fill: tuple[int, ...], missing: bool = False) -> None:
        x, y, _ = camera.project(point[None], 3 * size)[0]
        left, top, right, bottom = draw.textbbox((x, y), text, font, anchor="mm")
        pad = (bottom - top) * 0.4
        draw.rounded_rectangle((left - pad, top - pad, right + pad, bottom + pad), 1.5 * pad, (*fill, 225))
        draw.text((x, y), text, _WHITE if missing else _INK, font, anchor="mm")
        if missing:
            draw.line((left - pad / 2, bottom, right + pad / 2, top), _WHITE, round(pad / 4))

    to_scan = np.linalg.inv(segmentation.pose)
    for number in segmentation.missing:
        badge(transform_points(to_scan, segmentation.arch.centre(number)), label(number, notation), _FAINT, True)
    for tooth in segmentation.teeth:
        text = with_alternative(tooth.number, tooth.alternative, notation).replace(" or ", "/")
        badge(np.array(tooth.centroid), f"{text}?" if tooth.doubtful else text, _AMBER if tooth.doubtful else _WHITE)
    edge = size / 20
    draw.text((edge, edge), "R", _FAINT, font, anchor="lt")
    draw.text((3 * size - edge, edge), "L", _FAINT, font, anchor="rt")
    marks = marks.resize((size, size), Image.Resampling.BOX)
    image.paste(marks, mask=marks)
    return image
