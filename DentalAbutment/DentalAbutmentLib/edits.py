"""What the user has changed about a design's crown and custom abutment. It is kept in the scan's own frame."""

from dataclasses import replace

import numpy as np

from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.abutment.restoration.custom.settings import CustomSettings
from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.mrml.models import landmark_frame


def settings_of(nodes: DesignNodes) -> CustomSettings:
    """The custom abutment's settings, with a drawn margin in world RAS."""
    settings, margin = CustomSettings(**(nodes.read("custom_settings") or {})), nodes.read("margin")
    return (
        replace(settings, margin=transform_points(landmark_frame(nodes.scan), np.array(margin))) if margin else settings
    )


def keep_settings(nodes: DesignNodes, settings: CustomSettings) -> None:
    """The inverse of `settings_of`."""
    numbers = {"taper": float(settings.taper), "chamfer": float(settings.chamfer)}
    depths = {side: float(depth) for side, depth in settings.depths.items()}
    nodes.write("custom_settings", {"depths": depths, "profile": settings.profile} | numbers)
    to_scan = np.linalg.inv(landmark_frame(nodes.scan))
    nodes.write(
        "margin", None if settings.margin is None else transform_points(to_scan, np.asarray(settings.margin)).tolist()
    )


def crown_motion(nodes: DesignNodes) -> np.ndarray | None:
    """The 4 x 4 matrix in world RAS by which the crown was moved from its proposed place, if it was."""
    motion, frame = nodes.read("crown_motion"), landmark_frame(nodes.scan)
    return None if motion is None else frame @ motion @ np.linalg.inv(frame)


def keep_crown_motion(nodes: DesignNodes, motion: np.ndarray | None) -> None:
    """The inverse of `crown_motion`."""
    frame = landmark_frame(nodes.scan)
    nodes.write("crown_motion", None if motion is None else (np.linalg.inv(frame) @ motion @ frame).tolist())


def forget_edits(nodes: DesignNodes) -> None:
    """Go back to what was proposed."""
    keep_settings(nodes, CustomSettings())
    keep_crown_motion(nodes, None)
