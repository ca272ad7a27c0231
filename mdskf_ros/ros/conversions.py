"""Messages to and from the core's Ranges and Estimate."""

from array import array
from bisect import bisect_left
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header

from mdskf_ros.core import Estimate, InputError, Ranges
from mdskf_ros.core.arrays import Floats
from mdskf_ros.msg import RangeList, RangeMatrix, TrackArray

LAST_STAMP = 2.0**31 - 1
_EXTRAS = ("variances", "rss", "first_path")


def to_seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def to_stamp(seconds: float) -> Time:
    if not -(2**31) <= seconds <= LAST_STAMP:
        raise InputError(f"time {seconds:g} s does not fit a ROS stamp")
    whole, fraction = divmod(seconds, 1.0)
    carry, nanosec = divmod(round(fraction * 1e9), 10**9)
    return Time(sec=int(whole) + carry, nanosec=nanosec)


def to_header(seconds: float, frame_id: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame_id)


def from_range_matrix(message: RangeMatrix) -> Ranges:
    time, matrix = to_seconds(message.header.stamp), np.frombuffer(message.ranges, np.float32)
    extras = [np.frombuffer(values, np.float32) if (values := getattr(message, name)) else None for name in _EXTRAS]
    return Ranges.from_matrix(time, message.node_ids, matrix, *extras)


def from_range_list(message: RangeList) -> Ranges:
    extras = (getattr(message, name) or None for name in (*_EXTRAS, "time_offsets"))
    time = to_seconds(message.header.stamp)
    return Ranges(time, message.node_ids, message.sources, message.targets, message.ranges, *extras)


def to_range_matrix(ranges: Ranges) -> RangeMatrix:
    """A matrix holds one range for each direction of a pair, and no time offsets."""
    message = RangeMatrix(header=to_header(ranges.time), node_ids=list(ranges.ids))
    for name, values in _columns(ranges, *_EXTRAS):
        square = np.full((len(ranges.ids),) * 2, np.nan, np.float32)
        square[ranges.sources, ranges.targets] = values
        setattr(message, name, _packed("f", square))
    return message


def to_range_list(ranges: Ranges) -> RangeList:
    message = RangeList(header=to_header(ranges.time), node_ids=list(ranges.ids))
    message.sources, message.targets = _packed("I", ranges.sources), _packed("I", ranges.targets)
    for name, values in _columns(ranges, *_EXTRAS, "time_offsets"):
        setattr(message, name, _packed("f", values))
    return message


def from_track_array(message: TrackArray) -> Estimate:
    """The estimate in three dimensions, whatever the tracker's were."""
    tracks = message.tracks
    return Estimate(
        time=to_seconds(message.header.stamp),
        ids=tuple(track.id for track in tracks),
        positions=np.array([xyz(track.position) for track in tracks]).reshape(-1, 3),
        velocities=np.array([xyz(track.velocity) for track in tracks]).reshape(-1, 3),
        covariances=np.array([track.position_covariance for track in tracks]).reshape(-1, 3, 3),
        velocity_covariances=np.array([track.velocity_covariance for track in tracks]).reshape(-1, 3, 3),
        status_codes=np.array([track.status for track in tracks], int),
        height_ambiguous=np.array([track.height_ambiguous for track in tracks], bool),
        last_ranged=np.array([to_seconds(track.last_ranged) for track in tracks]),
    )


def row_of(sorted_ids: tuple[str, ...], name: str) -> int | None:
    row = bisect_left(sorted_ids, name)
    return row if sorted_ids[row : row + 1] == (name,) else None


def xyz(vector: Point | Vector3) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def in_3d(values: Floats) -> Floats:
    """Vectors (n, d) or matrices (n, d, d) with zeros for a missing z. A row that is NaN stays NaN throughout."""
    if values.shape[1] == 3:
        return np.ascontiguousarray(values, float)
    padded = np.zeros((len(values), 3) + (3,) * (values.ndim - 2))
    padded[(slice(None),) + (slice(2),) * (values.ndim - 1)] = values
    padded[np.isnan(values[:, 0] if values.ndim == 2 else values[:, 0, 0])] = np.nan
    return padded


def _columns(ranges: Ranges, *extras: str) -> list[tuple[str, Floats]]:
    present = [(name, getattr(ranges, name)) for name in extras if getattr(ranges, name) is not None]
    return [("ranges", ranges.distances), *present]


def _packed(code: str, values: Any) -> array:
    # A message takes an array of its own type as it is, and checks a list one element at a time.
    with np.errstate(over="ignore"):
        return array(code, np.asarray(values).astype(code, copy=False).tobytes())
