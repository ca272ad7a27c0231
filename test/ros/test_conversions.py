import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message, serialize_message

from mdskf_ros.core import Estimate, InputError, Ranges
from mdskf_ros.ros import conversions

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
    back = conversions.from_track_array(sent(conversions.to_track_array(estimate, header)))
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
    poses = sent(conversions.to_pose_array(estimate, header)).poses
    assert [(pose.position.x, pose.orientation.w) for pose in poses] == [(x[0], 1), (x[2], 1)]
    poses = sent(conversions.to_pose_array(estimate, header, ["tag", "zebra", "Küche", "0123"])).poses
    np.testing.assert_equal([pose.position.x for pose in poses], [x[2], NAN, NAN, x[0]])
