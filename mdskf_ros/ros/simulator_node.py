"""range_simulator: a scenario's or a recording's ranges and truth, in real time or faster."""

import math
from copy import copy
from time import monotonic

from rclpy.duration import Duration
from rclpy.node import Node

from mdskf_ros.core import InputError
from mdskf_ros.core.limits import MAX_NODES
from mdskf_ros.msg import RangeList, RangeMatrix
from mdskf_ros.ros.conversions import to_range_list, to_range_matrix
from mdskf_ros.ros.parameters import declare
from mdskf_ros.ros.playback import OWN_NODES, OWN_SEED, RecordedFrame, open_playback
from mdskf_ros.ros.runner import run
from mdskf_ros.ros.simulator_outputs import RobotOutput, TruthOutput
from mdskf_ros.ros.subscription import STEADY
from mdskf_ros.sim import Frame

# Seconds.
_TRUTH_PERIOD = 0.049
_LONGEST_BURST = 0.05
_SUBSCRIBER_CHECK = 0.05
_DELIVERY_TIME = 5

_MAX_MATRIX_NODES = 2000


class RangeSimulator(Node):
    """Stamps are the ROS time at the start plus the simulated time, whatever the speed."""

    def __init__(self) -> None:
        super().__init__("range_simulator")
        scenario = declare(self, "scenario", "room", "A scenario's name or file, or the folder of a recording.")
        nodes = declare(self, "nodes", OWN_NODES, "How many nodes, or 0 for the scenario's.", limits=(0, MAX_NODES))
        seed = declare(self, "seed", OWN_SEED, "The random seed, or -1 for the scenario's.", limits=(-1, 2**53))
        self._speed = declare(self, "speed", 1.0, "Simulated seconds for each real one.", limits=(0.01, 1e4))
        duration = declare(self, "duration", 0.0, "Stop after this simulated time, or 0 not to.", "s", (0, 1e8))
        message = declare(self, "message", "auto", "RangeMatrix or RangeList.", choices=("auto", "matrix", "list"))
        frame_id = declare(self, "frame_id", "map", "The frame of the truth.")
        tf_per_robot = declare(self, "tf_per_robot", False, "Give each robot its own TF topic, <id>/tf, not /tf.")
        audience = declare(self, "subscribers", 1, "How many a run that ends waits for.", limits=(0, 100))
        try:
            playback = open_playback(scenario, nodes, seed)
        except OSError as error:
            raise InputError(f"scenario: {error}") from None

        self._as_matrix = playback.suits_matrix if message == "auto" else message == "matrix"
        if self._as_matrix and len(playback.node_ids) + len(playback.beacons) > _MAX_MATRIX_NODES:
            raise InputError(f"a matrix of more than {_MAX_MATRIX_NODES} nodes is too large: set message to list")
        topic = (RangeMatrix, "ranges") if self._as_matrix else (RangeList, "range_list")
        self._ranges = self.create_publisher(*topic, 10 if self._as_matrix and not playback.suits_matrix else 1000)
        self._truth = TruthOutput(self, playback, frame_id)
        self._robots = RobotOutput(self, playback.robot_ids, frame_id, tf_per_robot)
        self._has_robots = bool(playback.robot_ids)

        self._frames = playback.frames(duration or math.inf)
        self._next = next(self._frames, None)
        self._truth_due = 0.0
        self._start: tuple[float, float] | None = None
        # The beginning of a run that ends would be missed while a tracker starts.
        self._audience = audience if playback.ends or duration > 0 else 0
        self._timer = self.create_timer(_SUBSCRIBER_CHECK, self._tick, clock=STEADY)
        waiting = f", once {self._ranges.topic_name} is subscribed to" if self._audience else ""
        self.get_logger().info(f"playing {scenario} at {self._speed:g}x{waiting}")

    def _tick(self) -> None:
        """Publish all that is due, and sleep until the next frame is."""
        if self._start is None:
            if self._ranges.get_subscription_count() < self._audience:
                return
            self._start = monotonic(), self.get_clock().now().nanoseconds / 1e9
        (began, first_stamp), pause = self._start, monotonic() + _LONGEST_BURST
        while self._next is not None:
            due, now = began + self._next.time / self._speed, monotonic()
            if now < due or now > pause:
                self._timer.timer_period_ns = max(round((due - now) * 1e9), 1)
                self._timer.reset()
                return
            self._publish(self._next, first_stamp + self._next.time)
            self._next = next(self._frames, None)
        self._ranges.wait_for_all_acked(Duration(seconds=_DELIVERY_TIME))
        self.get_logger().info("finished")
        raise SystemExit

    def _publish(self, frame: Frame | RecordedFrame, stamp: float) -> None:
        if frame.time >= self._truth_due:
            self._truth_due = frame.time + _TRUTH_PERIOD
            self._truth.publish(frame, stamp)
            if self._has_robots and isinstance(frame, Frame):
                self._robots.publish(frame, stamp)
        if len(frame.ranges):
            ranges = copy(frame.ranges)
            ranges.time = stamp
            self._ranges.publish(to_range_matrix(ranges) if self._as_matrix else to_range_list(ranges))


def main() -> int:
    return run(RangeSimulator)
