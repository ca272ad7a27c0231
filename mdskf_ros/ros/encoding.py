"""PoseArray and TrackArray as the CDR bytes that a publisher sends.

A Python object for each node costs more than tracking it, and a publisher takes bytes as they are.
"""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Header

from mdskf_ros.core import Estimate
from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.ros.cdr import PREAMBLE, aligned, encode_header, encode_text
from mdskf_ros.ros.conversions import in_3d, row_of

_TRACK_NUMBERS = 3 + 3 + 9 + 9


def encode_poses(estimate: Estimate, header: Header, pose_ids: Sequence[str] = ()) -> bytes:
    """The poses of `pose_ids`, NaN for one with no position; or without them, of every node that has a position."""
    if pose_ids:
        with_absent = np.vstack((in_3d(estimate.positions), np.full(3, np.nan)))
        positions = with_absent[_rows(estimate.ids, tuple(pose_ids))]
    else:
        positions = estimate.positions
        if math.isnan(sum(positions[:, 0].tolist())):  # Quicker than working out each status.
            positions = positions[~np.isnan(positions[:, 0])]
    poses = np.zeros((len(positions), 7), "<f8")
    poses[:, : positions.shape[1]], poses[:, 6] = positions, 1.0
    start = _start(header, len(poses))
    return b"".join((PREAMBLE, aligned(start, 8) if len(poses) else start, poses.data))


def encode_tracks(estimate: Estimate, header: Header) -> bytes:
    start = _start(header, len(estimate.ids))
    layout = _track_layout(estimate.ids, len(start))
    data = bytearray(layout.blank)
    data[: len(start)] = start
    if estimate.ids:
        flags, words, doubles = (np.frombuffer(data, kind) for kind in ("u1", "<i4", "<f8"))
        flags[layout.flags], flags[layout.flags + 1] = estimate.status_codes, estimate.height_ambiguous
        words[layout.stamps], words[layout.stamps + 1] = _split(estimate.last_ranged)
        parts = estimate.positions, estimate.velocities, estimate.covariances, estimate.velocity_covariances
        doubles[layout.numbers] = np.hstack([in_3d(part).reshape(len(part), -1) for part in parts])
    return PREAMBLE + data


class _TrackLayout(NamedTuple):
    """A message with only its ids filled in, and where each track's fields are, in units of their own size."""

    blank: bytes
    flags: Indices
    stamps: Indices
    numbers: Indices


@lru_cache(maxsize=2)
def _track_layout(ids: tuple[str, ...], start: int) -> _TrackLayout:
    data, places = bytearray(start), []
    for name in ids:
        data += encode_text(name)
        flags = len(data)
        stamp = flags + 2 + -(flags + 2) % 4
        numbers = stamp + 8 + -stamp % 8
        data += bytes(numbers + 8 * _TRACK_NUMBERS - flags)
        places.append((flags, stamp // 4, numbers // 8))
    columns = np.array(places, np.intp).reshape(-1, 3).T
    return _TrackLayout(bytes(data), columns[0], columns[1], columns[2, :, None] + np.arange(_TRACK_NUMBERS))


@lru_cache(maxsize=2)
def _rows(ids: tuple[str, ...], names: tuple[str, ...]) -> Indices:
    return np.array([-1 if (row := row_of(ids, name)) is None else row for name in names])


def _start(header: Header, count: int) -> bytes:
    """The header, and the length of the list that follows it."""
    return encode_header(header) + struct.pack("<I", count)


def _split(times: Floats) -> tuple[Floats, Floats]:
    """Whole seconds and nanoseconds, rounded as `to_stamp` does. Never is 0."""
    whole, fraction = np.divmod(np.where(times > -np.inf, times, 0), 1.0)
    carry, nanoseconds = np.divmod(np.rint(fraction * 1e9), 1e9)
    return whole + carry, nanoseconds
