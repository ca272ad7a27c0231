"""The colours and sizes of the view, chosen for the dark background of the shipped layout."""

import numpy as np
from std_msgs.msg import ColorRGBA

from mdskf_ros.core import Status
from mdskf_ros.core.arrays import Floats

_SMALLEST_DOT = 0.05
_DOTS_ACROSS_A_SITE = 60


def color(code: str, alpha: float = 1.0) -> ColorRGBA:
    red, green, blue = (byte / 255 for byte in bytes.fromhex(code))
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def gradient(steps: int, *stops: ColorRGBA) -> list[ColorRGBA]:
    """`steps` colours that pass evenly through the `stops`."""
    places = np.linspace(0, len(stops) - 1, steps)
    channels = [np.interp(places, range(len(stops)), [getattr(stop, name) for stop in stops]) for name in "rgba"]
    return [ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in np.transpose(channels).tolist()]


def shades(scale: list[ColorRGBA], fractions: Floats) -> list[ColorRGBA]:
    """The colour of `scale` for each fraction from 0 to 1."""
    return [scale[step] for step in np.rint(fractions.clip(0, 1) * (len(scale) - 1)).astype(int).tolist()]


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
TRAIL = (color("3ddc97", 0.0), color("3ddc97", 0.85))
CLEAR_TO_BLOCKED = gradient(11, color("7f9cc4", 0.25), color("ff5347", 0.8))
HEAT = gradient(32, color("3b1f8f", 0.35), color("b5367a", 0.8), color("fb8861", 0.9), color("fcfdbf", 0.95))
