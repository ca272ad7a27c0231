"""tracker_node's parameters, namespaces, QoS overrides and simulated time."""

import itertools
import time
from functools import partial

import pytest
import rclpy
from geometry_msgs.msg import PoseArray
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from ros.tracker_rig import NODES, Rig, write_site
from rosgraph_msgs.msg import Clock
from visualization_msgs.msg import MarkerArray

from mdskf_ros.core import InputError
from mdskf_ros.core.config import SETTINGS
from mdskf_ros.msg import RangeList
from mdskf_ros.ros.conversions import to_seconds, to_stamp
from mdskf_ros.ros.node_settings import NODE_SETTINGS
from mdskf_ros.ros.tracker_node import TrackerNode
from mdskf_ros.shipped import CONFIG_FOLDER


@pytest.fixture
def build_node(ros_domain):
    """Builds a TrackerNode in this process from ROS arguments."""

    def build(*arguments):
        rclpy.init(args=["--ros-args", *map(str, arguments)], signal_handler_options=rclpy.SignalHandlerOptions.NO)
        return TrackerNode()

    yield build
    rclpy.try_shutdown()


def test_a_bad_parameter_stops_the_process_with_one_line(ros):
    process = ros.start("tracker_node", beacon_file="beacons.csv")
    assert process.wait() == 2
    (line,) = process.output.splitlines()
    assert line.endswith("unknown parameter 'beacon_file': did you mean 'beacons_file'?")


def test_a_parameter_file_that_ros_refuses_gives_no_traceback(ros, tmp_path):
    (tmp_path / "plain.yaml").write_text("method: ekf\n")
    process = ros.start("tracker_node", "--params-file", tmp_path / "plain.yaml")
    assert process.wait() == 2
    assert "ROS cannot start" in process.output and "ros__parameters" in process.output
    assert "Traceback" not in process.output


@pytest.mark.parametrize(
    ("parameter", "reason"),
    [
        ("method:=mdsk", "did you mean 'mdskf'"),
        ("max_publish_rate:=-1", "max_publish_rate must be from 0 to 10000 Hz"),
        ("max_speed:=fast", "max_speed must be a number"),
        ("lost_after:=1", "rising order"),
        ("pose_ids:=[0123, 0124]", "put it in quotes"),
        ("density_node:=0E15", "put it in quotes"),
        ("frame_id:=/map", "no leading slash"),
        ("beacons_file:=absent.csv", "beacons_file: .*absent.csv"),
        ("error_model_file:=absent.yaml", "error_model_file: .*absent.yaml"),
        ("qos_overrides./ranges.subscription.reliability:=best", "best_effort"),
        ("qos_overrides./poses.publisher.reliability:=best", "QoS of poses"),
    ],
)
def test_bad_parameters_are_named(build_node, parameter, reason):
    with pytest.raises(InputError, match=reason):
        build_node("-p", parameter)


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ({"*": {"pose_topic": "pose"}}, "every node would share the pose_topic 'pose'"),
        ({"*": {"frame": "tag"}}, "every node would share the frame 'tag'"),
        ({"a": {"pose_topic": "pose"}, "b": {"pose_topic": "/pose"}}, "/pose cannot be the pose_topic of 'b'"),
        ({"a": {"frame": "tag"}, "b": {"frame": "tag"}}, "it is the frame of 'a'"),
        ({"a": {"frame": "map"}}, "cannot be 'map'"),
        ({"a": {"pose_topic": "0123/pose"}}, "is not a topic name"),
        ({"a": {"pose_topic": "poses"}}, "which the tracker uses"),
        ({"a": {"publish_map_to_odom": True}}, "needs an odometry_topic"),
        (
            {"*": {"odometry_topic": "{id}/odom", "odom_frame": "odom", "publish_map_to_odom": True}, "a": {}, "b": {}},
            "it is the odom_frame of 'a'",
        ),
    ],
)
def test_bad_wiring_is_named(build_node, tmp_path, nodes, reason):
    with pytest.raises(InputError, match=f"nodes_file: .*{reason}"):
        build_node("-p", f"nodes_file:={write_site(tmp_path, nodes)['nodes_file']}")


def test_the_shipped_files_load_and_every_parameter_is_described(build_node):
    files = [f"beacons_file:={CONFIG_FOLDER}/beacons.csv", f"nodes_file:={CONFIG_FOLDER}/nodes.yaml"]
    node = build_node("--params-file", CONFIG_FOLDER / "tracker.yaml", "-p", files[0], "-p", files[1])
    for setting in (*SETTINGS, *NODE_SETTINGS):
        assert node.describe_parameter(setting.name).description.startswith(setting.description)


def test_parameters_change_while_running(ros, tmp_path):
    rig = Rig(ros, tmp_path)
    poses, markers = ros.listen(PoseArray, "poses"), ros.listen(MarkerArray, "markers")
    rig.track()
    assert "rising order" in rig.set("coast_after", 1000).reason
    assert not rig.set("frame_id", "world").successful
    assert not rig.set("dimensions", 3).successful

    assert rig.set("range_noise", 1).successful
    rig.feed_until(lambda: rig.diagnosis("calibration")[1].get("range_noise") == "1", "the pinned noise")
    assert rig.set("range_noise", "auto").successful
    assert rig.set("pose_ids", ["tag"]).successful
    rig.feed_until(lambda: len(poses[-1].poses) == 1, "the new pose_ids")

    assert rig.set("method", "grid").successful
    assert rig.set("density_node", "tag").successful
    rig.feed_until(
        lambda: any("density" in marker.ns and marker.points for marker in markers[-1].markers), "a heat map"
    )


def test_two_trackers_run_side_by_side(ros, tmp_path):
    east, west = (Rig(ros, tmp_path, namespace=name) for name in ("/east", "/west"))
    east.track({"a": (3, 3)})
    west.await_diagnosis("input", "advertises /west/range_list but sends nothing")
    ros.node.destroy_publisher(west.publisher)
    west.await_diagnosis("input", "but /east/range_list has that type")
    west.publisher = ros.publisher(RangeList, "/west/range_list")
    west.track({"b": (5, 5)})
    assert [[track.id for track in rig.tracks[-1].tracks] for rig in (east, west)] == [["a"], ["b"]]


def test_qos_overrides_hold_and_a_mismatch_is_named(ros, tmp_path):
    overrides = {
        "qos_overrides./range_list.subscription.reliability": "reliable",
        "qos_overrides./poses.publisher.reliability": "best_effort",
        "qos_overrides./tag/pose.publisher.reliability": "best_effort",
    }
    rig = Rig(ros, tmp_path, nodes={"tag": {"pose_topic": "tag/pose"}}, **overrides)
    for topic in ("poses", "tag/pose"):
        (publisher,) = ros.wait_until(partial(ros.node.get_publishers_info_by_topic, topic), topic)
        assert publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    ros.node.destroy_publisher(rig.publisher)
    ros.publisher(RangeList, "range_list", qos_profile_sensor_data, wait=False)
    rig.await_diagnosis("input", "best-effort, but a QoS override asks for reliable")


def test_a_looped_bag_restarts_the_tracker(ros, tmp_path):
    rig = Rig(ros, tmp_path, use_sim_time=True)
    rig.await_diagnosis("input", "nothing publishes /clock")
    rig.track({"early": (2, 2)}, lambda: rig.send({"early": (2, 2)}, time.time()))
    clock = ros.publisher(Clock, "/clock")

    def player(nodes, start):
        ticks = itertools.count()

        def send():
            now = start + next(ticks) / 20
            clock.publish(Clock(clock=to_stamp(now)))
            time.sleep(0.01)
            rig.send(nodes, now)

        return send

    rig.track(send=player(NODES, 1000))
    assert 1000 <= to_seconds(rig.tracks[-1].header.stamp) < 1100
    rig.track({"other": (5, 5)}, player({"other": (5, 5)}, 100))
    assert [track.id for track in rig.tracks[-1].tracks] == ["other"]
    assert 100 <= to_seconds(rig.tracks[-1].header.stamp) < 200
