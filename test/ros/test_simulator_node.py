import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdskf_ros.msg import RangeList, RangeMatrix, TrackArray
from mdskf_ros.ros.conversions import from_range_matrix, from_track_array, to_seconds, xyz
from mdskf_ros.sim import Simulator, load_scenario


def stamps(messages):
    return np.array([to_seconds(message.header.stamp) for message in messages])


def test_a_seeded_scenario_arrives_whole_with_its_truth(ros):
    simulator = ros.start("range_simulator", seed=7, nodes=3, duration=5.0, speed=20.0)
    truth = ros.listen(TrackArray, "truth")
    ranges = ros.listen(RangeMatrix, "ranges", wait=False)
    frames = list(Simulator(load_scenario("room", nodes=3, seed=7)).frames(5.0))
    ros.wait_until(lambda: len(ranges) == len(frames) and truth, "every frame")
    assert simulator.wait() == 0

    start = stamps(ranges)[0]
    assert stamps(ranges) - start == pytest.approx([frame.time for frame in frames], abs=1e-6)
    for message, frame in zip(ranges, frames, strict=True):
        assert from_range_matrix(message).distances == pytest.approx(frame.ranges.distances)
    last = from_track_array(truth[-1])
    assert last.ids == ("r1", "r2", "r3")
    assert last.positions[:, :2] == pytest.approx(frames[round((last.time - start) * 10)].positions)


def test_a_recording_is_replayed_with_its_ids_and_intervals(ros, tmp_path):
    (tmp_path / "ranges.csv").write_text("time,source,target,range\n100,0E15,A,1.5\n100.25,0123,B,2.5\n102,0E15,B,3\n")
    (tmp_path / "truth.csv").write_text("time,id,x,y\n100,0E15,0,0\n104,0E15,4,2\n")
    simulator = ros.start("range_simulator", scenario=tmp_path, speed=4.0)
    truth = ros.listen(TrackArray, "truth")
    ranges = ros.listen(RangeList, "range_list", wait=False)
    ros.wait_until(
        lambda: len(ranges) == 3 and truth and stamps(truth)[-1] == stamps(ranges)[-1], "the whole recording"
    )
    assert simulator.wait() == 0
    links = [(m.node_ids[m.sources[0]], m.node_ids[m.targets[0]], m.ranges[0], len(m.node_ids)) for m in ranges]
    assert links == [("0E15", "A", 1.5, 2), ("0123", "B", 2.5, 2), ("0E15", "B", 3.0, 2)]
    assert np.diff(stamps(ranges)) == pytest.approx([0.25, 1.75], abs=1e-6)
    (track,) = truth[-1].tracks
    assert (*xyz(track.position), *xyz(track.velocity)) == pytest.approx((2, 1, 0, 1, 0.5, 0))


def test_the_office_draws_its_walls_and_stops_cleanly(ros):
    simulator = ros.start("range_simulator", scenario="office")
    markers = ros.listen(MarkerArray, "truth_markers")
    assert {marker.ns for marker in ros.wait_until(lambda: markers, "markers")[0].markers} == {"truth", "walls"}
    assert simulator.stop() == 0
    assert "Traceback" not in simulator.output


@pytest.mark.parametrize(("tf_per_robot", "topic", "prefix"), [(False, "/tf", "robot2/"), (True, "robot2/tf", "")])
def test_a_robot_publishes_odometry_and_the_same_transform(ros, tf_per_robot, topic, prefix):
    ros.start("range_simulator", scenario="robot", speed=4.0, tf_per_robot=tf_per_robot)
    trees, truth = ros.listen(TFMessage, topic), ros.listen(PoseStamped, "robot2/true_pose")
    odometry = ros.listen(Odometry, "robot2/odom")
    ros.wait_until(lambda: len(odometry) > 140, "seven seconds of odometry")

    def at(messages, wanted):
        return next(message for message in messages if message.header.stamp == wanted.header.stamp)

    first, last = odometry[40], odometry[120]
    assert (last.header.frame_id, last.child_frame_id) == (f"{prefix}odom", f"{prefix}base_link")
    transforms = [item for tree in trees for item in tree.transforms if item.child_frame_id == last.child_frame_id]
    assert xyz(at(transforms, last).transform.translation) == xyz(last.pose.pose.position)
    assert at(transforms, last).transform.rotation == last.pose.pose.orientation
    travelled = math.dist(xyz(at(truth, first).pose.position), xyz(at(truth, last).pose.position))
    assert math.dist(xyz(first.pose.pose.position), xyz(last.pose.pose.position)) == pytest.approx(travelled, abs=0.2)


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"scenario": "rom"}, "did you mean 'room'"),
        ({"scenario": "no/such.yaml"}, "no/such.yaml"),
        ({"speed": 0}, "speed"),
    ],
)
def test_a_bad_parameter_stops_it_with_one_line(ros, parameters, reason):
    simulator = ros.start("range_simulator", **parameters)
    assert simulator.wait() == 2
    (line,) = simulator.output.splitlines()
    assert reason in line
