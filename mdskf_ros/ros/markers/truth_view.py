"""The simulator's markers."""

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from mdskf_ros.core.arrays import Floats
from mdskf_ros.ros.markers import style
from mdskf_ros.ros.markers.canvas import UNIT_CIRCLE, Canvas
from mdskf_ros.ros.markers.estimate_view import MAX_DETAILED


class TruthView:
    """A ring where each node really is, which a good estimate sits inside, and the walls.

    `beacons` is (n, 3), and `walls` holds the two ends of each, (n, 2, 2).
    """

    def __init__(self, beacons: Floats, walls: Floats) -> None:
        self._canvas = Canvas()
        self._beacons = beacons
        self._walls = walls

    def draw(self, positions: Floats, header: Header) -> bytes:
        dot = style.dot_size(self._beacons if len(self._beacons) > 1 else positions, len(positions))
        self._draw_walls(dot)
        if len(positions) <= MAX_DETAILED:
            self._canvas.loops("truth", positions[:, None] + dot * UNIT_CIRCLE, style.TRUTH, dot / 8)
        else:
            self._canvas.shapes("truth", Marker.CUBE_LIST, positions, style.TRUTH, *[dot * 0.6] * 3)
        return self._canvas.frame(header)

    def _draw_walls(self, dot: float) -> None:
        """Low panels, which hide no node, under a line that shows them from straight above too."""
        foot = np.pad(self._walls, ((0, 0), (0, 0), (0, 1)))
        top = foot + np.array([0, 0, dot])
        triangles = np.concatenate((foot, top), axis=1)[:, [0, 1, 2, 2, 1, 3]].reshape(-1, 3)
        # With a colour for each corner RViz leaves out lighting, which would turn some walls black.
        self._canvas.shapes("walls", Marker.TRIANGLE_LIST, triangles, np.tile(style.WALL, (len(triangles), 1)), 1, 1, 1)
        self._canvas.lines("walls", top, style.WALL_TOP, dot / 3)
