"""Recordings and simulated robots through a real tracker_node.

Each message waits for the answer to the last, so a busy machine changes nothing but how long that takes.
"""

from queue import SimpleQueue

import numpy as np
import pytest
from ros.conftest import PATIENCE
from tf2_msgs.msg import TFMessage

from benchmarks.ros_replay import ROUNDING, as_track
from benchmarks.ros_robot import score_robot
from mdskf_ros.core import Tracker
from mdskf_ros.core.odometry.path import yaw_of
from mdskf_ros.msg import RangeList, TrackArray
from mdskf_ros.offline.evaluation import score
from mdskf_ros.offline.recording import read_recording
from mdskf_ros.ros.conversions import from_range_list, from_track_array, to_header, to_range_list, to_seconds
from mdskf_ros.ros.playback import RecordedPlayback, open_playback, own_tf_topic
from mdskf_ros.ros.simulator_outputs import RobotOutput
from mdskf_ros.sim import load_scenario

START = 1000.0


def inbox(ros, message_type, topic):
    messages = SimpleQueue()
    subscription = ros.node.create_subscription(message_type, topic, messages.put, 1000)
    ros.wait_for_publisher(subscription)
    return messages


class SteppedTracker:
    def __init__(self, ros, files):
        # With simulated time and no /clock, stamps are taken as they are, and nothing is published unasked.
        ros.start("tracker_node", use_sim_time=True, max_publish_rate=0.0, transform_tolerance=0.0, **files)
        self._answers, self._ranges = inbox(ros, TrackArray, "tracks"), ros.publisher(RangeList, "range_list")
        # The tracker answers once it too has noticed the match. A message with no links teaches it nothing.
        ros.wait_until(lambda: self._send(RangeList(), START - 2) or not self._answers.empty(), "a first answer")

    def update(self, frame):
        """The message that was sent, and the node's estimate after it."""
        message = to_range_list(frame.ranges)
        self._send(message, START + frame.time)
        while (estimate := from_track_array(self._answers.get(timeout=PATIENCE))).time < START - 1:
            pass
        return message, estimate

    def _send(self, message, time):
        message.header = to_header(time)
        self._ranges.publish(message)


def test_the_node_agrees_with_the_library_to_a_millimetre(ros, tmp_path):
    playback = open_playback("room")
    node, library = SteppedTracker(ros, playback.tracker_files(tmp_path)), Tracker(playback.beacons)
    for frame in playback.frames(4):
        message, published = node.update(frame)
        expected = library.update(from_range_list(message))
        assert (published.time, published.ids) == (expected.time, expected.ids)
        np.testing.assert_allclose(published.positions[:, :2], expected.positions, rtol=0, atol=1e-3)
    assert np.isfinite(published.positions).all()


@pytest.mark.parametrize(("name", "limit"), [("autocal-lab", 0.2), ("chemnitz-labyrinth", 0.3)])
def test_real_radios_are_tracked_through_the_node(ros, tmp_path, shared, name, limit):
    folder = shared / "recordings" / name
    playback, recording = RecordedPlayback(folder), read_recording(folder)
    node = SteppedTracker(ros, playback.tracker_files(tmp_path))
    estimates = [node.update(frame)[1] for frame in playback.frames()]
    track = as_track(estimates, recording.ranges.stamps[0] - START - ROUNDING, recording.truth.dimensions)
    result = score(track, recording.truth, recording.ranges, recording.beacons)
    assert result.mean < limit
    assert result.available > 0.95


@pytest.mark.parametrize("tf_per_robot", [False, True])
def test_three_robots_are_localized_from_an_unknown_start_and_through_an_outage(ros, tmp_path, tf_per_robot):
    playback = open_playback("robot", seed=int(tf_per_robot))
    robots, node = playback.robot_ids, SteppedTracker(ros, playback.tracker_files(tmp_path, tf_per_robot))
    edges = [(own_tf_topic(name), "odom") if tf_per_robot else ("/tf", f"{name}/odom") for name in robots]
    newest, news = {}, SimpleQueue()
    for topic in {topic for topic, _ in edges}:
        ros.wait_for_publisher(
            ros.node.create_subscription(TFMessage, topic, lambda m, t=topic: news.put((t, m)), 1000)
        )
    bases = RobotOutput(ros.node, robots, "map", tf_per_robot)
    ros.wait_until(lambda: all(ros.node.count_subscribers(f"{name}/odom") for name in robots), "odometry subscribers")

    frames, corrections = [], []
    for frame in playback.frames(54):
        bases.publish(frame, START + frame.time)
        # Once a robot has a heading, each odometry message is answered.
        while not news.empty() or any(time < START + frame.time - 1e-6 for time, _ in newest.values()):
            topic, message = news.get(timeout=PATIENCE)
            for item in message.transforms:
                if item.header.frame_id == "map":
                    newest[topic, item.child_frame_id] = to_seconds(item.header.stamp), planar(item.transform)
        frames.append(frame)
        corrections.append([newest[edge][1] if edge in newest else [np.nan] * 3 for edge in edges])
        if len(frame.ranges):
            node.update(frame)

    times = np.array([frame.time for frame in frames])
    poses = np.transpose([corrections, [f.odometry for f in frames], [f.poses for f in frames]], (2, 0, 3, 1))
    outage = load_scenario("robot").outage.covers(times)
    scores = [score_robot(name, *own, outage, times >= 0) for name, own in zip(robots, poses, strict=True)]
    assert [score.met for score in scores] == [True] * 3, scores


def planar(transform):
    turn = transform.rotation
    return transform.translation.x, transform.translation.y, yaw_of((turn.x, turn.y, turn.z, turn.w))
