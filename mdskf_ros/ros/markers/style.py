"""The colours and sizes of the view, chosen for the dark background of the shipped layout."""

from collections.abc import Sequence

import numpy as np

from mdskf_ros.core import Status
from mdskf_ros.core.arrays import Floats
from mdskf_ros.ros.markers.canvas import Color

_SMALLEST_DOT = 0.05
_DOTS_ACROSS_A_SITE = 60


def color(code: str, alpha: float = 1.0) -> Color:
    return (*(byte / 255 for byte in bytes.fromhex(code)), alpha)


def shades(stops: Sequence[Color], fractions: Floats) -> Floats:
    """A colour for each fraction, as it passes evenly through the `stops` from 0 to 1."""
    places = np.linspace(0, 1, len(stops))
    return np.column_stack([np.interp(fractions, places, channel) for channel in zip(*stops, strict=True)])


def dot_size(points: Floats, nodes: int) -> float:
    """The diameter of a node on a site that spans `points`: smaller in a crowd. All other sizes follow from it."""
    span = float(np.ptp(points, axis=0).max()) if len(points) else 0.0
    return max(span / max(_DOTS_ACROSS_A_SITE, 4 * nodes**0.5), _SMALLEST_DOT)


BEACON = color("5aa9ff")
BEACON_POLE = color("5aa9ff", 0.35)
LABEL = color("e8edf4")
TRUTH = color("ffffff")
WALL = color("76839a", 0.35)
WALL_TOP = color("76839a")
STATUS = {Status.TRACKED: color("3ddc97"), Status.COASTING: color("ffc145"), Status.AMBIGUOUS: color("d98cff")}
MIRRORED_HEIGHT = color("d98cff", 0.25)
TRAIL = (color("3ddc97", 0.0), color("3ddc97", 0.85))
CLEAR_TO_BLOCKED = (color("7f9cc4", 0.25), color("ff5347", 0.8))
HEAT = (color("3b1f8f", 0.35), color("b5367a", 0.8), color("fb8861", 0.9), color("fcfdbf", 0.95))
