"""Where the nodes have lately been."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from visualization_msgs.msg import Marker

from mdskf_ros.ros.markers import style
from mdskf_ros.ros.markers.canvas import Canvas

SECONDS = 20.0
_POINTS_A_TRAIL = 60
_POINTS_IN_ALL = 1200
_FADES = [style.shades(style.TRAIL, np.linspace(0, 1, length)) for length in range(_POINTS_A_TRAIL + 2)]


class Trails:
    def __init__(self) -> None:
        self._trails: dict[str, deque[tuple[float, list[float]]]] = {}
        self._time = -math.inf

    def draw(self, canvas: Canvas, time: float, nodes: Iterable[tuple[str, list[float]]], dot: float) -> None:
        """Extend and draw the trails of `nodes`, and end all others."""
        # After a gap in drawing, a straight line would show a path that nobody took.
        continued = self._trails if 0 <= time - self._time < SECONDS / 4 else {}
        places = dict(nodes)
        self._time, self._trails = time, {name: continued.get(name) or deque() for name in places}
        length = min(_POINTS_A_TRAIL, _POINTS_IN_ALL // max(len(places), 1))
        for name, trail in self._trails.items():
            if not trail or math.dist(trail[-1][1], places[name]) > dot:
                trail.append((time, places[name]))
            while len(trail) > length or (len(trail) > 1 and trail[0][0] < time - SECONDS):
                trail.popleft()
            if len(trail) > 1:
                points = [point for _, point in trail] + [places[name]] * (trail[-1][1] is not places[name])
                canvas.shapes("trails", Marker.LINE_STRIP, np.array(points), _FADES[len(points)], dot / 4, 1, 1)
