"""Turns arrays into the bytes of a MarkerArray, one frame after another.

A Python object for each point and colour would keep the tracker from its ranges several times as long.
"""

import struct
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from mdskf_ros.core.arrays import Floats
from mdskf_ros.ros.cdr import PREAMBLE, aligned, encode_header, encode_text

# Red, green, blue and alpha, from 0 to 1.
Color = tuple[float, ...]

# Seconds. What a dead node last drew must not pass for live positions.
_LIFETIME = 5
# RViz 2 blends a line by its points' alpha only if the marker's own is under 1.
_BLENDED = (1.0, 1.0, 1.0, 0.99)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
UNIT_CIRCLE = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES), np.zeros_like(_ANGLES)))

# Marker's fields from pose to the number of points, and the empty ones before and after its text.
_LOOK = struct.Struct("<3d4d3d4fiI?3xI")
_COUNT, _IDENTITY = struct.Struct("<I"), struct.Struct("<3i")
_NO_TEXT = aligned(encode_text(""), 4)
_NO_TEXTURE = _NO_TEXT + encode_header(Header()) + _NO_TEXT + 2 * _COUNT.pack(0)
_NO_MESH = 2 * _NO_TEXT + _COUNT.pack(0) + aligned(b"\0", 4)


class Canvas:
    """Each frame overwrites the markers of the last and deletes those left over, so nothing flickers or lingers."""

    def __init__(self) -> None:
        self._markers: list[tuple[bytes, bytes]] = []
        self._counts: Counter[str] = Counter()
        self._shown: Counter[str] = Counter()

    def frame(self, header: Header) -> bytes:
        """All that was drawn since the last frame."""
        drawn = self._counts.copy()
        for namespace in (self._shown - drawn).elements():
            self._add(namespace, Marker.CUBE, _BLENDED, (1, 1, 1), action=Marker.DELETE)
        data, start = bytearray(_COUNT.pack(len(self._markers))), encode_header(header)
        for name, body in self._markers:
            data += start + name
            data += bytes(-len(data) % 8)
            data += body
        self._markers, self._counts, self._shown = [], Counter(), drawn
        return PREAMBLE + data

    def shapes(self, namespace: str, kind: int, points: Floats, colors: Color | Floats, *scale: float) -> None:
        """A list marker such as SPHERE_LIST or LINE_STRIP of `points` (..., 3), in one colour or one for each."""
        if points.size:
            color, each = (colors, b"") if isinstance(colors, tuple) else (_BLENDED, colors.astype("<f4").tobytes())
            self._add(namespace, kind, color, scale, points=points.astype("<f8", copy=False).tobytes(), colors=each)

    def lines(self, namespace: str, ends: Floats, colors: Color | Floats, width: float) -> None:
        self.shapes(namespace, Marker.LINE_LIST, ends, colors, width, 1, 1)

    def loops(self, namespace: str, corners: Floats, color: Color, width: float) -> None:
        """Closed outlines through `corners` (loops, points, 3)."""
        if corners.size:
            self.lines(namespace, np.stack((corners, np.roll(corners, -1, axis=1)), axis=2), color, width)

    def text(self, namespace: str, text: str, position: Sequence[float], color: Color, height: float) -> None:
        # RViz takes scale.x for the width of a space.
        self._add(namespace, Marker.TEXT_VIEW_FACING, color, (height / 3, height, height), position, text=text)

    def _add(
        self,
        namespace: str,
        kind: int,
        color: Color,
        scale: Sequence[float],
        position: Sequence[float] = (0, 0, 0),
        points: bytes = b"",
        colors: bytes = b"",
        text: str = "",
        action: int = Marker.ADD,
    ) -> None:
        name = _encode_ascii(namespace) + _IDENTITY.pack(self._counts[namespace], kind, action)
        self._counts[namespace] += 1
        look = _LOOK.pack(*position, 0, 0, 0, 1, *scale, *color, _LIFETIME, 0, False, len(points) // 24)
        fields = look, points, _COUNT.pack(len(colors) // 16), colors, _NO_TEXTURE, _encode_ascii(text), _NO_MESH
        self._markers.append((name, b"".join(fields)))


@lru_cache(maxsize=1024)
def _encode_ascii(text: str) -> bytes:
    """RViz looks each byte up in its font, which has ASCII only. Accents are dropped and other letters escaped."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return aligned(encode_text("".join(letters).encode("ascii", "backslashreplace").decode()), 4)
