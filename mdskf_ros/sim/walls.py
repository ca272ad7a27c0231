"""Walls, which reach from floor to ceiling."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices

_CELLS_AT_ONCE = 1_000_000


def count_crossings(walls: Floats, starts: Floats, ends: Floats) -> Indices:
    """How many of `walls` (w, 4: x1, y1, x2, y2) stand between each of `starts` and `ends` (n, d)."""
    counts = np.zeros(len(starts), int)
    x, y = starts[:, :1], starts[:, 1:2]
    dx, dy = ends[:, :1] - x, ends[:, 1:2] - y
    step = max(1, _CELLS_AT_ONCE // max(len(starts), 1))
    for first in range(0, len(walls), step):
        x1, y1, x2, y2 = walls[first : first + step].T
        to_x, to_y, along_x, along_y = x1 - x, y1 - y, x2 - x1, y2 - y1
        # Two segments cross if each has an end on either side of the other.
        wall_side, link_side = dx * to_y - dy * to_x, along_x * to_y - along_y * to_x
        skew = dx * along_y - dy * along_x
        counts += (((wall_side > 0) != (wall_side + skew > 0)) & (link_side * (link_side + skew) < 0)).sum(axis=1)
    return counts
