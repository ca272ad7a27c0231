import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray
from rclpy.serialization import deserialize_message, serialize_message

from mdskf_ros.core import Estimate, InputError, Ranges
from mdskf_ros.msg import TrackArray
from mdskf_ros.ros import conversions
from mdskf_ros.ros.encoding import encode_poses, encode_tracks

NAN = np.nan


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def estimate_in(dimensions):
    random = np.random.default_rng(0)
    numbers = [random.normal(size=(3,) + (dimensions,) * rank) for rank in (1, 1, 2, 2)]
    numbers[0] += 5e6
    for array in numbers:
        array[1] = NAN
    ids, last_ranged = ("0123", "Küche", "tag"), np.array([1.8e9, 1.8e9 - 7.5, 1.8e9 + 0.25])
    return Estimate(1.8e9 + 0.25, ids, *numbers, np.array([1, 0, 3]), np.array([True, False, False]), last_ranged)


@pytest.mark.parametrize(
    ("seconds", "sec", "nanosec"), [(0, 0, 0), (1.8e9 + 0.5, 1.8e9, 5e8), (0.9999999999, 1, 0), (-0.25, -1, 7.5e8)]
)
def test_stamps(seconds, sec, nanosec):
    assert conversions.to_stamp(seconds) == Time(sec=int(sec), nanosec=int(nanosec))


def test_a_time_beyond_ros_stamps_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        conversions.to_stamp(1e10)


def test_a_list_survives_the_wire():
    ranges = Ranges(12.5, "abc", [0, 2], [1, 1], [1.5, 2.5], [0.25, NAN], [-80, -90], None, [0, -0.125])
    back = conversions.from_range_list(sent(conversions.to_range_list(ranges)))
    for name in Ranges.__slots__:
        np.testing.assert_equal(getattr(back, name), getattr(ranges, name))


def test_a_matrix_survives_the_wire():
    ranges = Ranges(12.5, "abc", [0, 1, 2], [1, 0, 1], [1.5, 1.75, 2.5], rss=[-80, -81, -90])
    back = conversions.from_range_matrix(sent(conversions.to_range_matrix(ranges)))
    for name in Ranges.__slots__:
        np.testing.assert_equal(getattr(back, name), getattr(ranges, name))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_an_estimate_survives_the_wire(dimensions):
    estimate = estimate_in(dimensions)
    header = conversions.to_header(estimate.time, "map")
    back = conversions.from_track_array(deserialize_message(encode_tracks(estimate, header), TrackArray))
    for name in ("time", "ids", "status_codes", "height_ambiguous", "last_ranged"):
        np.testing.assert_equal(getattr(back, name), getattr(estimate, name))
    np.testing.assert_equal(back.positions[:, :dimensions], estimate.positions)
    np.testing.assert_equal(back.velocity_covariances[:, :dimensions, :dimensions], estimate.velocity_covariances)
    assert np.isnan(back.positions[1]).all()
    assert np.isnan(back.covariances[1]).all()
    assert dimensions == 3 or not back.covariances[0, 2].any()


def test_poses_leave_out_lost_nodes_unless_ids_are_fixed():
    estimate, header = estimate_in(2), conversions.to_header(1.0, "map")
    x = estimate.positions[:, 0]
    poses = deserialize_message(encode_poses(estimate, header), PoseArray).poses
    assert [(pose.position.x, pose.orientation.w) for pose in poses] == [(x[0], 1), (x[2], 1)]
    poses = deserialize_message(encode_poses(estimate, header, ["tag", "zebra", "Küche", "0123"]), PoseArray).poses
    np.testing.assert_equal([pose.position.x for pose in poses], [x[2], NAN, NAN, x[0]])


@pytest.mark.parametrize("count", [0, 1, 17])
@pytest.mark.parametrize("frame_length", range(1, 10))
def test_ros_reads_the_encoded_bytes_whatever_the_lengths_of_the_names(count, frame_length):
    random = np.random.default_rng(0)
    ids, times = tuple("x" * (size + 1) for size in range(count)), 1.8e9 + random.random(count)
    numbers = [random.normal(size=(count,) + (3,) * rank) for rank in (1, 1, 2, 2)]
    estimate = Estimate(1.8e9, ids, *numbers, random.integers(1, 4, count), random.random(count) < 0.5, times)
    header = conversions.to_header(1.8e9 + 0.125, "f" * frame_length)

    poses = deserialize_message(encode_poses(estimate, header), PoseArray)
    tracks = deserialize_message(encode_tracks(estimate, header), TrackArray)
    assert poses.header == tracks.header == header
    assert [pose.position for pose in poses.poses] == [track.position for track in tracks.tracks]
    assert [track.last_ranged for track in tracks.tracks] == list(map(conversions.to_stamp, times.tolist()))
    back = conversions.from_track_array(tracks)
    for name in ("ids", "status_codes", "height_ambiguous", "positions", "velocities", "velocity_covariances"):
        np.testing.assert_equal(getattr(back, name), getattr(estimate, name))
