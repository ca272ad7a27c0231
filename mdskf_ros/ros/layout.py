"""Aims the shipped RViz layout at a site. Imports no ROS."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

# The camera's distance for each metre of the site's width and depth. It looks along +y.
_DISTANCES = (1.25, 1.9)
_NEAREST = 6.0
_GRID_CELLS = 40


def aimed_layout(shipped: Path, points: Sequence[Sequence[float]], frame_id: str, show_tf: bool) -> dict[str, Any]:
    """The layout with its camera and grid on the `points`, if there are any."""
    layout = yaml.safe_load(shipped.read_text())
    manager = layout["Visualization Manager"]
    displays = {display["Name"]: display for display in manager["Displays"]}
    manager["Global Options"]["Fixed Frame"] = frame_id
    displays["TF"] |= {"Enabled": show_tf, "Value": show_tf}
    if len(points):
        spans, centre = np.ptp(points, axis=0), (np.min(points, axis=0) + np.max(points, axis=0)) / 2
        distance = max(*(span * factor for span, factor in zip(spans.tolist(), _DISTANCES, strict=False)), _NEAREST)
        # Perspective enlarges the near edge, so the camera aims a little short of the centre.
        focus = {"X": float(centre[0]), "Y": float(centre[1] - spans[1] / 20), "Z": 0.0}
        manager["Views"]["Current"] |= {"Focal Point": focus, "Distance": distance}
        cell = min(size for size in (1, 2, 5, 10, 100, 1000, distance) if size * _GRID_CELLS >= 1.5 * distance)
        displays["Grid"]["Cell Size"] = cell
        displays["Grid"]["Offset"] |= {"X": round(centre[0] / cell) * cell, "Y": round(centre[1] / cell) * cell}
    return layout
