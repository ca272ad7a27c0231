"""Aims the shipped RViz layout at a site. Imports no ROS."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mdskf_ros.core.arrays import Floats

# How far the site may reach across and up for each metre of depth: most of RViz's 45 degrees, in the shipped window.
_SLOPES = 0.88 * np.tan(np.pi / 8) * np.array([4 / 3, 1])
_NEAREST = 6.0
_GRID_CELLS = 40


def aimed_layout(shipped: Path, points: Sequence[Sequence[float]], frame_id: str, show_tf: bool) -> dict[str, Any]:
    """The layout with its camera and grid on the `points`, if there are any, and on the floor beneath them."""
    layout = yaml.safe_load(shipped.read_text())
    manager = layout["Visualization Manager"]
    displays, view = {display["Name"]: display for display in manager["Displays"]}, manager["Views"]["Current"]
    manager["Global Options"]["Fixed Frame"] = frame_id
    displays["TF"] |= {"Enabled": show_tf, "Value": show_tf}
    if len(points):
        site = np.array([(*point, 0.0)[:3] for point in points] + [(*points[0][:2], 0.0)])
        corners = np.array(list(product(*zip(site.min(axis=0), site.max(axis=0), strict=True))))
        x, y, z = corners.mean(axis=0).tolist()
        distance = _distance_to_see(corners - (x, y, z), view["Pitch"])
        view |= {"Focal Point": {"X": x, "Y": y, "Z": z}, "Distance": distance}
        cell = min(size for size in (1, 2, 5, 10, 100, 1000, distance) if size * _GRID_CELLS >= 1.5 * distance)
        displays["Grid"]["Cell Size"] = cell
        displays["Grid"]["Offset"] |= {"X": round(x / cell) * cell, "Y": round(y / cell) * cell}
    return layout


def _distance_to_see(offsets: Floats, pitch: float) -> float:
    """For a camera that looks along +y, and down by `pitch`, at the origin of the `offsets` (n, 3)."""
    across_and_up = offsets @ np.array([[1, 0, 0], [0, np.sin(pitch), np.cos(pitch)]]).T
    nearer = offsets @ np.array([0, -np.cos(pitch), np.sin(pitch)])
    return max(float((nearer[:, None] + np.abs(across_and_up) / _SLOPES).max()), _NEAREST)
