"""Ranges in and positions out, through a real tracker_node."""

import signal
import time

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray
from rclpy.qos import qos_profile_sensor_data
from ros.tracker_rig import NODES, Rig, place, ranges_to
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from mdskf_ros.core import Ranges
from mdskf_ros.msg import RangeList, RangeMatrix, Track
from mdskf_ros.ros.conversions import to_range_list, to_range_matrix, to_seconds, to_stamp


def test_a_matrix_becomes_poses_tracks_and_markers_with_its_stamp(ros, tmp_path):
    rig = Rig(ros, tmp_path, frame_id="hall", pose_ids=["tag", "absent", "0E15"])
    poses, markers = ros.listen(PoseArray, "poses"), ros.listen(MarkerArray, "markers")
    matrices, stamps = ros.publisher(RangeMatrix, "ranges"), []
    ros.wait_until(lambda: markers, "the beacons to be drawn before any range")

    def send():
        message = to_range_matrix(ranges_to(NODES, time.time()))
        message.header.stamp.nanosec |= 1
        stamps.append(message.header.stamp)
        matrices.publish(message)

    rig.track(send=send)
    rig.feed_until(lambda: poses and poses[-1].header.stamp in stamps, "the measurement's own stamp", send)
    assert {poses[-1].header.frame_id, rig.tracks[-1].header.frame_id, markers[-1].markers[-1].header.frame_id} == {
        "hall"
    }
    expected = [NODES["tag"], (np.nan, np.nan), NODES["0E15"]]
    np.testing.assert_allclose([place(pose.position) for pose in poses[-1].poses], expected, atol=0.1)
    rig.await_diagnosis("nodes", "not heard: absent", send)

    assert rig.process.stop() == 0
    assert "Traceback" not in rig.process.output


def test_silent_nodes_coast_and_are_lost_and_a_reset_forgets_them(ros, tmp_path):
    rig = Rig(ros, tmp_path, coast_after=0.5, lost_after=1.5)
    rig.track()
    ros.wait_until(lambda: rig.statuses() == [Track.LOST] * 2, "the nodes to be lost")
    assert any(track.status == Track.COASTING for message in rig.tracks for track in message.tracks)
    assert np.isnan(rig.tracks[-1].tracks[0].position.x)
    rig.await_diagnosis("nodes", "2 lost: 0E15, tag")
    rig.await_diagnosis("input", "advertises /range_list but sends nothing")

    assert ros.call(Trigger, "tracker_node/reset").success
    ros.wait_until(lambda: rig.statuses() == [], "the nodes to be forgotten")
    stamps = [to_seconds(message.header.stamp) for message in rig.tracks]
    assert stamps == sorted(stamps)
    rig.track()


def test_malformed_messages_are_dropped_with_few_warnings(ros, tmp_path):
    rig = Rig(ros, tmp_path)
    matrices = ros.publisher(RangeMatrix, "ranges")
    link = {"sources": [0], "targets": [1], "ranges": [1.0]}
    bad = [
        RangeMatrix(node_ids=["A", "x"], ranges=[1.0] * 3),
        RangeMatrix(node_ids=["A", "x"], ranges=[1.0] * 4, rss=[1.0]),
        RangeList(node_ids=["A", "x"], sources=[0], targets=[1, 0], ranges=[1.0]),
        RangeList(node_ids=["A", "x"], **link, time_offsets=[0.0, 0.0]),
        RangeList(node_ids=["A", "x"], sources=[2**32 - 1], targets=[1], ranges=[1.0]),
        *(RangeList(node_ids=ids, **link) for ids in ([], ["x", "x"], ["A", ""], ["A", "=1+1"], ["A", "x" * 9999])),
    ]
    for message in [*bad, RangeMatrix(), RangeList()]:
        (matrices if isinstance(message, RangeMatrix) else rig.publisher).publish(message)
    ros.wait_until(lambda: rig.diagnosis("input")[1].get("dropped messages") == str(len(bad)), "all to be counted")
    assert 1 <= rig.process.output.count("dropped a range message") < len(bad) / 2

    for offset in (np.nan, np.inf, -np.inf, 1e30, -1e30, 1.8e9, 50, -50):
        stamped = to_range_list(Ranges(time.time(), ["A", "B"], [0], [1], [12.0], time_offsets=[offset]))
        rig.publisher.publish(stamped)
    rig.track()
    assert [track.id for track in rig.tracks[-1].tracks] == list(NODES)
    assert abs(to_seconds(rig.tracks[-1].header.stamp) - time.time()) < 30


def test_ranges_in_millimetres_give_an_error_and_no_positions(ros, tmp_path):
    rig = Rig(ros, tmp_path)
    rig.await_diagnosis("input", "millimetres", lambda: rig.send(scale=1000))
    assert "millimetres" in rig.process.output
    assert all(track.status == Track.LOST for message in rig.tracks for track in message.tracks)


def test_bad_stamps_neither_stop_tracking_nor_reach_the_output(ros, tmp_path):
    rig, started, moved = Rig(ros, tmp_path), time.time(), {"tag": (7.7, 5.2)}
    outputs = ros.listen(PoseArray, "poses")

    def send():
        rig.send({"tag": NODES["tag"]})
        rig.send({"0E15": NODES["0E15"]}, time.time() + 7200)
        rig.send({"unstamped": (5, 5)}, 0)

    rig.track(NODES | {"unstamped": (5, 5)}, send)
    rig.await_diagnosis("input", "0E15 to A are 7200 s ahead", send)
    assert "unstamped to A are zero" in rig.diagnosis("input")[0]

    far_future = to_range_list(ranges_to({"tag": NODES["tag"]}, 0))
    far_future.header.stamp = Time(sec=2**31 - 1, nanosec=2**32 - 1)
    rig.publisher.publish(far_future)
    rig.track({"tag": NODES["tag"]})
    rig.send({"tag": (1, 1)}, time.time() - 20)
    rig.feed_until(lambda: any("late" in key for key in rig.diagnosis("input")[1]), "the late ranges' rejection", send)

    frozen = time.time()
    rig.await_diagnosis("input", "repeated", lambda: rig.send(moved, frozen))
    rig.track(moved, lambda: rig.send(moved, frozen))
    stamps = [to_seconds(message.header.stamp) for message in outputs]
    assert stamps == sorted(stamps)
    assert started - 1 < stamps[0] < stamps[-1] < time.time() + 1


def test_a_backlog_is_merged_and_its_newest_ranges_win(ros, tmp_path):
    rig = Rig(ros, tmp_path, qos=2000)
    rig.track()
    before = int(rig.feed_until(lambda: rig.diagnosis("input")[1].get("accepted ranges"), "diagnostics"))
    rig.process.popen.send_signal(signal.SIGSTOP)
    try:
        for number in range(900):
            rig.send()
            if number == 800:
                rig.publisher.publish(RangeList(node_ids=["A", ""], sources=[0], targets=[1], ranges=[1.0]))
        last = to_range_list(ranges_to({"newcomer": (4, 4)}, time.time()))
        rig.publisher.publish(last)
    finally:
        rig.process.popen.send_signal(signal.SIGCONT)
    ros.wait_until(lambda: len(rig.statuses()) == 3, "the last message to be used")
    ros.wait_until(lambda: int(rig.diagnosis("input")[1]["accepted ranges"]) > before + 900 * 8, "every range's use")
    values = rig.diagnosis("input")[1]
    assert int(values["merged messages"]) > 0
    assert (values["dropped messages"], values["skipped messages"]) == ("1", "0")


def test_the_rate_limit_holds_outputs_back_but_not_the_last(ros, tmp_path):
    rig = Rig(ros, tmp_path, max_publish_rate=2, coast_after=5)
    rig.track()
    rig.tracks.clear()
    started = time.time()
    for _ in range(50):
        rig.send(stamp=(last := time.time()))
        time.sleep(0.01)
    ros.wait_until(lambda: rig.tracks and rig.tracks[-1].tracks[0].last_ranged == to_stamp(last), "the last ranges")
    assert len(rig.tracks) <= 5 + 2 * (time.time() - started)


def test_a_best_effort_publisher_is_heard_and_so_is_a_reliable_one_after_it(ros, tmp_path):
    rig = Rig(ros, tmp_path, qos=qos_profile_sensor_data)
    rig.track()
    ros.node.destroy_publisher(rig.publisher)
    rig.publisher = ros.publisher(RangeList, "range_list")
    ros.wait_until(lambda: "/range_list is now reliable" in rig.process.output, "the subscription to change back")
    rig.track({"other": (5, 5)})


def test_a_matrix_of_four_megabytes_gets_through(ros, tmp_path):
    rig, nodes = Rig(ros, tmp_path), {f"n{number:03}": (1 + number % 10, 1 + number / 150) for number in range(996)}
    message = to_range_matrix(ranges_to(nodes, time.time()))
    assert len(message.ranges) == 10**6
    ros.publisher(RangeMatrix, "ranges").publish(message)
    ros.wait_until(lambda: len(rig.statuses() or ()) == 996, "its nodes")


def test_a_killed_tracker_comes_back(ros, tmp_path):
    rig = Rig(ros, tmp_path)
    rig.track()
    assert rig.process.stop(signal.SIGTERM) == 0
    rig.start()
    rig.track({"other": (5, 5)})
