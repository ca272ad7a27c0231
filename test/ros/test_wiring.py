"""Pose topics, TF and map to odom, through a real tracker_node."""

import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import ListParameters
from ros.tracker_rig import NODES, Rig, place, ranges_to
from tf2_msgs.msg import TFMessage

from mdskf_ros.core import Ranges
from mdskf_ros.msg import Track
from mdskf_ros.ros.conversions import to_header, to_range_list, to_seconds
from mdskf_ros.shipped import CONFIG_FOLDER


def transforms(messages, child):
    return [item for message in list(messages) for item in message.transforms if item.child_frame_id == child]


def yaw(rotation):
    return 2 * math.atan2(rotation.z, rotation.w)


def test_every_node_gets_a_topic_and_frame_of_its_own_until_it_is_forgotten(ros, tmp_path):
    wiring = {"*": {"pose_topic": "{id}/pose", "frame": "{id}"}, "tag": {"frame": "cart"}, "cart": {"frame": "trolley"}}
    nodes = NODES | {"a-b": (2, 6), "a_b": (6, 6), "trolley": (9, 2)}
    rig = Rig(ros, tmp_path, nodes=wiring, coast_after=0.5, lost_after=1, forget_after=2)
    tf = ros.listen(TFMessage, "/tf")
    rig.track(nodes)
    for node, name, frame in [
        ("0E15", *["id_0E15"] * 2),
        ("tag", "tag", "cart"),
        ("a-b", *["id_a_2db"] * 2),
        ("a_b",) * 3,
    ]:
        poses = ros.listen(PoseWithCovarianceStamped, f"{name}/pose", wait=False)
        rig.feed_until(lambda: poses and transforms(tf, frame), f"the pose of {node}", lambda: rig.send(nodes))  # noqa: B023
        assert place(poses[-1].pose.pose.position) == pytest.approx(nodes[node], abs=0.1)
        assert place(transforms(tf, frame)[-1].transform.translation) == pytest.approx(nodes[node], abs=0.1)
        assert 0 < poses[-1].pose.covariance[0] < 1 < poses[-1].pose.covariance[35]
    rig.await_diagnosis("nodes", "cannot be the frame of 'trolley'", lambda: rig.send(nodes))
    assert not transforms(tf, "trolley")
    rig.feed_until(lambda: not ros.node.count_publishers("a_b/pose"), "a forgotten node's topic to go")
    assert not any("a_b" in name for name in ros.call(ListParameters, "tracker_node/list_parameters").result.names)
    poses = ros.listen(PoseWithCovarianceStamped, "a_b/pose", wait=False)
    rig.feed_until(lambda: poses, "the topic to come back", lambda: rig.send(nodes))


def test_ambiguous_and_lost_positions_are_not_published(ros, tmp_path):
    rig = Rig(ros, tmp_path, nodes={"tag": {"pose_topic": "pose", "frame": "tag"}}, coast_after=0.3, lost_after=0.6)
    poses, tf = ros.listen(PoseWithCovarianceStamped, "pose"), ros.listen(TFMessage, "/tf")
    two = ranges_to({"tag": NODES["tag"]}, 0)

    def send_two():
        ranges = Ranges(time.time(), two.ids, two.sources[:2], two.targets[:2], two.distances[:2])
        rig.publisher.publish(to_range_list(ranges))

    rig.feed_until(lambda: len(rig.tracks) > 10, "outputs from two beacons", send_two)
    assert not poses
    rig.track()
    ros.wait_until(lambda: [message.tracks[-1].status for message in rig.tracks[-3:]] == [Track.LOST] * 3, "loss")
    trusted = [m.header.stamp for m in list(rig.tracks) if m.tracks[-1].status in (Track.TRACKED, Track.COASTING)]
    assert poses[-1].header.stamp in trusted
    assert transforms(tf, "tag")[-1].header.stamp in trusted


def test_an_initial_pose_gives_the_nearest_robot_its_heading_at_once(ros, tmp_path):
    robot = {
        "odometry_topic": "{id}/odom",
        "tf_topic": "{id}/tf",
        "publish_map_to_odom": True,
        "antenna_offset": [0.3, 0],
    }
    rig = Rig(ros, tmp_path, nodes={"0E15": robot, "tag": robot}, transform_tolerance=0.5)
    names = ("id_0E15", "tag")
    wheels, tfs = (
        [ros.publisher(Odometry, f"{n}/odom") for n in names],
        [ros.listen(TFMessage, f"{n}/tf") for n in names],
    )
    poses, clicks = (
        ros.listen(PoseWithCovarianceStamped, "tag/pose"),
        ros.publisher(PoseWithCovarianceStamped, "initialpose"),
    )
    rig.await_diagnosis("robot tag", "no odometry", rig.send)
    odometry, stamps = Odometry(child_frame_id="base_link"), []
    odometry.pose.pose.position.x = 2.0

    def send():
        rig.send()
        odometry.header = to_header(time.time(), "odom")
        stamps.append(to_seconds(odometry.header.stamp))
        for publisher in wheels:
            publisher.publish(odometry)

    rig.await_diagnosis("robot tag", "no heading yet: drive a metre, or give a 2D Pose Estimate", send)
    assert tfs == [[], []]
    assert poses[-1].pose.covariance[35] > 100

    click = PoseWithCovarianceStamped(header=to_header(0, "odom"))
    click.pose.pose.position.x, click.pose.pose.position.y = 8.6, 4.0
    click.pose.pose.orientation.z = click.pose.pose.orientation.w = math.sqrt(0.5)
    clicks.publish(click)
    rig.await_diagnosis("robot tag", "it is in 'odom', not 'map'", send)
    click.header.frame_id = "map"
    clicks.publish(click)
    rig.feed_until(lambda: tfs[1] and poses[-1].pose.covariance[35] < 1, "map to odom", send)

    # The base is 0.3 m behind the antenna at (8, 5), and has come 2 m north from the odometry's origin.
    (transform,) = tfs[1][-1].transforms
    assert (transform.header.frame_id, transform.child_frame_id) == ("map", "odom")
    assert place(transform.transform.translation) == pytest.approx((8, 2.7), abs=0.1)
    assert place(poses[-1].pose.pose.position) == pytest.approx((8, 4.7), abs=0.1)
    assert [yaw(transform.transform.rotation), yaw(poses[-1].pose.pose.orientation)] == pytest.approx(
        [math.pi / 2] * 2, abs=0.02
    )
    assert np.abs(to_seconds(transform.header.stamp) - 0.5 - np.array(stamps)).min() < 1e-6
    assert not tfs[0]

    odometry.pose.pose.position.x = math.nan
    rig.await_diagnosis("robot tag", "dropped a message of /tag/odom", send)


@pytest.mark.parametrize(("example", "sends_transform"), [("nav2", True), ("robot_localization", False)])
def test_the_example_nodes_files_localize_a_robot(ros, tmp_path, example, sends_transform):
    rig = Rig(ros, tmp_path, nodes_file=CONFIG_FOLDER / f"examples/{example}_nodes.yaml")
    wheels, clicks = ros.publisher(Odometry, "odom"), ros.publisher(PoseWithCovarianceStamped, "initialpose")
    poses, tf = ros.listen(PoseWithCovarianceStamped, "robot1/pose"), ros.listen(TFMessage, "/tf", wait=False)

    def send():
        rig.send({"robot1": (4, 3)})
        wheels.publish(Odometry(header=to_header(time.time(), "odom"), child_frame_id="base_link"))

    rig.track({"robot1": (4, 3)}, send)
    clicks.publish(PoseWithCovarianceStamped(header=to_header(0, "map")))
    rig.await_diagnosis("robot robot1", "localized", send)
    assert place(poses[-1].pose.pose.position) == pytest.approx((3.7, 3), abs=0.1)
    assert bool(transforms(tf, "odom")) == sends_transform


def test_two_robots_never_move_one_frame(ros, tmp_path):
    rig = Rig(ros, tmp_path, nodes={"*": {"odometry_topic": "{id}/odom", "publish_map_to_odom": True}})
    rig.track()
    wheels = [ros.publisher(Odometry, f"{name}/odom") for name in ("id_0E15", "tag")]

    def send(count):
        rig.send()
        for publisher in wheels[:count]:
            publisher.publish(Odometry(header=to_header(time.time(), "odom"), child_frame_id="base_link"))

    rig.await_diagnosis("robot 0E15", "no heading yet", lambda: send(1))
    rig.await_diagnosis("robot tag", "it is the odom_frame of '0E15'", lambda: send(2))
