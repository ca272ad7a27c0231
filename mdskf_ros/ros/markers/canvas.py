"""Turns arrays into markers, one frame after another."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mdskf_ros.core.arrays import Floats

Colors = ColorRGBA | list[ColorRGBA]

# What a dead node last drew must not pass for live positions.
_LIFETIME = Duration(sec=5)
_UPRIGHT = Quaternion(w=1.0)
# RViz 2 blends a line by its points' alpha only if the marker's own is under 1.
_BLENDED = ColorRGBA(r=1.0, g=1.0, b=1.0, a=0.99)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
UNIT_CIRCLE = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES), np.zeros_like(_ANGLES)))


class Canvas:
    """Each frame overwrites the markers of the last and deletes those left over, so nothing flickers or lingers."""

    def __init__(self) -> None:
        self._markers: dict[tuple[str, int], Marker] = {}
        self._counts: Counter[str] = Counter()

    def frame(self, header: Header) -> MarkerArray:
        """All that was drawn since the last frame. Publish it before drawing the next, which reuses its markers."""
        markers = list(self._markers.values())
        for marker in markers:
            marker.header = header
            if marker.id >= self._counts[marker.ns]:
                marker.action, marker.points, marker.colors = Marker.DELETE, [], []
                del self._markers[marker.ns, marker.id]
        self._counts.clear()
        return MarkerArray(markers=markers)

    def shapes(self, namespace: str, kind: int, points: list[Point], colors: Colors, *scale: float) -> None:
        """A list marker such as SPHERE_LIST or LINE_STRIP, in one colour or one for each point."""
        if points:
            marker = self._next(namespace, kind, *scale)
            marker.points = points
            marker.color, marker.colors = (_BLENDED, colors) if isinstance(colors, list) else (colors, [])

    def lines(self, namespace: str, ends: list[Point], colors: Colors, width: float) -> None:
        self.shapes(namespace, Marker.LINE_LIST, ends, colors, width, 1.0, 1.0)

    def loops(self, namespace: str, corners: Floats, color: ColorRGBA, width: float) -> None:
        """Closed outlines through `corners` (loops, points, 3)."""
        points, sides = to_points(corners), np.arange(corners[..., 0].size).reshape(corners.shape[:2])
        ends = np.stack((sides, np.roll(sides, -1, axis=1)), axis=-1)
        self.lines(namespace, [points[index] for index in ends.ravel().tolist()], color, width)

    def text(self, namespace: str, text: str, position: Point, color: ColorRGBA, height: float) -> None:
        # RViz takes scale.x for the width of a space.
        marker = self._next(namespace, Marker.TEXT_VIEW_FACING, height / 3, height, height)
        marker.pose.position, marker.color, marker.text = position, color, _in_ascii(text)

    def _next(self, namespace: str, kind: int, *scale: float) -> Any:
        key = namespace, self._counts[namespace]
        self._counts[namespace] += 1
        marker = self._markers.get(key)
        if marker is None or marker.type != kind:  # Building a marker costs many times more than refilling one.
            marker = Marker(ns=namespace, id=key[1], type=kind, pose=Pose(orientation=_UPRIGHT), lifetime=_LIFETIME)
            self._markers[key] = marker
        x, y, z = map(float, scale)
        marker.scale = Vector3(x=x, y=y, z=z)
        return marker


def to_points(positions: Floats) -> list[Point]:
    """Points from an array whose last axis is x, y and z."""
    return [Point(x=x, y=y, z=z) for x, y, z in positions.reshape(-1, 3).astype(float, copy=False).tolist()]


def _in_ascii(text: str) -> str:
    """RViz looks each byte up in its font, which has ASCII only. Accents are dropped and other letters escaped."""
    if text.isascii():
        return text
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return "".join(letters).encode("ascii", "backslashreplace").decode()
