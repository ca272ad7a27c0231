"""The topics about the whole network: poses, tracks and markers."""

import math
from collections.abc import Callable
from time import monotonic

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from mdskf_ros.core import Estimate
from mdskf_ros.msg import TrackArray
from mdskf_ros.ros.conversions import to_header, to_stamp
from mdskf_ros.ros.encoding import encode_poses, encode_tracks
from mdskf_ros.ros.markers import MarkerView
from mdskf_ros.ros.pacing import RateLimit
from mdskf_ros.ros.publisher import LazyPublisher
from mdskf_ros.ros.subscription import STEADY
from mdskf_ros.ros.tracker_parameters import TrackerParameters

_MARKER_PERIOD, _MARKER_SHARE_OF_TIME = 0.09, 0.1
# Predictions start after twice the usual wait for ranges, so that they never overtake ranges that are on their way.
_LEAST_SILENCE, _WAIT_MEMORY = 0.2, 5.0


class Outputs:
    """Publishes estimates at once up to the rate limit, with stamps that never decrease. Each goes to `also` too."""

    def __init__(self, node: Node, parameters: TrackerParameters, also: Callable[[Estimate, Header], None]) -> None:
        self._parameters, self._tracker, self._also = parameters, parameters.tracker, also
        self._poses = LazyPublisher(node, PoseArray, "poses", depth=100)
        self._tracks = LazyPublisher(node, TrackArray, "tracks", depth=100)
        self._markers = LazyPublisher(node, MarkerArray, "markers", depth=2)
        self._view = MarkerView()
        self._limit = RateLimit()
        self._release_timer = node.create_timer(1.0, self._release, clock=STEADY)
        self._release_timer.cancel()
        self._held: tuple[Estimate, Time | None] | None = None
        self._time, self._header = -math.inf, Header(frame_id=parameters["frame_id"])
        self._input_time, self._input_came, self._usual_wait = -math.inf, -math.inf, math.inf
        self._markers_due = 0.0

    def restart(self, clock: float) -> None:
        """Forget what was shown. Stamps may go back, but no further than to `clock`."""
        self._view.forget()
        self._held, self._input_time = None, -math.inf
        if self._time > clock:
            self._time = -math.inf

    def offer(self, estimate: Estimate, stamp: Time | None = None, more: bool = False) -> None:
        """Publish an estimate, or hold it until the rate allows. With `more` to come, it may be passed over."""
        if estimate.time > self._input_time:
            self._note_input(estimate.time)
        self._send(estimate, stamp, more)

    def keep_alive(self, now: float) -> None:
        """Call ten times a second. While ranges are missing, publishes the prediction for `now`."""
        silence = monotonic() - self._input_came
        patience = min(max(2 * self._usual_wait, _LEAST_SILENCE), self._tracker.config.coast_after)
        if silence == math.inf:
            self._draw(self._tracker.predict(now), to_header(now, self._parameters["frame_id"]))
        elif silence > patience and now > self._time:
            self._send(self._tracker.predict(now), None, False)

    def _note_input(self, time: float) -> None:
        now = monotonic()
        wait = now - self._input_came
        fading = self._usual_wait * math.exp(-wait / _WAIT_MEMORY) if self._usual_wait < math.inf else 0.0
        self._input_time, self._input_came, self._usual_wait = time, now, max(wait, fading)

    def _send(self, estimate: Estimate, stamp: Time | None, more: bool) -> None:
        rate, waiting = self._parameters["max_publish_rate"], self._held is not None
        if self._limit.allows(rate, spare=more):
            self._held = None
            self._publish(estimate, stamp, more)
            return
        self._held = estimate, stamp
        if not waiting:
            self._release_timer.timer_period_ns = int(max(self._limit.wait(rate), 1e-3) * 1e9)
            self._release_timer.reset()

    def _release(self) -> None:
        self._release_timer.cancel()
        held, self._held = self._held, None
        if held is not None:
            self._send(*held, False)

    def _publish(self, estimate: Estimate, stamp: Time | None, more: bool) -> None:
        if estimate.time < self._time:
            estimate = self._tracker.predict(self._time)
        elif estimate.time > self._time:
            self._time, self._header.stamp = estimate.time, stamp or to_stamp(estimate.time)
        header = self._header
        if self._poses.wanted:
            self._poses.publish(encode_poses(estimate, header, self._parameters["pose_ids"]))
        self._also(estimate, header)
        if self._tracks.wanted:
            self._tracks.publish(encode_tracks(estimate, header))
        if not more:
            self._draw(estimate, header)

    def _draw(self, estimate: Estimate, header: Header) -> None:
        """Markers are drawn just after poses have left, when the next ranges are furthest off."""
        started = monotonic()
        if started < self._markers_due or not self._markers.wanted:
            return
        tracker, shown = self._tracker, self._parameters["density_node"]
        density = tracker.density(shown) if shown else None
        self._markers.publish(self._view.draw(estimate, tracker.site, tracker.links(estimate.time), density, header))
        self._markers_due = started + max(_MARKER_PERIOD, (monotonic() - started) / _MARKER_SHARE_OF_TIME)
