"""What range_simulator publishes beside ranges: the truth, and its robots' odometry."""

import math
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from mdskf_ros.core import Estimate, Status
from mdskf_ros.msg import TrackArray
from mdskf_ros.ros.conversions import in_3d, to_header
from mdskf_ros.ros.encoding import encode_tracks
from mdskf_ros.ros.markers import TruthView
from mdskf_ros.ros.names import name_for
from mdskf_ros.ros.pacing import RateLimit
from mdskf_ros.ros.playback import RecordedFrame, RecordedPlayback, SimulatedPlayback, own_tf_topic
from mdskf_ros.sim import Frame

_DEPTH = 100
_MARKER_RATE = 20.0


class TruthOutput:
    """`truth` and `truth_markers`, each built only while it has a subscriber."""

    def __init__(self, node: Node, playback: SimulatedPlayback | RecordedPlayback, frame_id: str) -> None:
        self._frame_id = frame_id
        self._ids = tuple(sorted(playback.node_ids))
        self._order = sorted(range(len(self._ids)), key=playback.node_ids.__getitem__)
        beacons = np.reshape(list(playback.beacons.values()), (-1, playback.beacons.dimensions or 2))
        self._view, self._marker_limit = TruthView(in_3d(beacons), playback.walls), RateLimit()
        self._tracks = node.create_publisher(TrackArray, "truth", _DEPTH)
        self._markers = node.create_publisher(MarkerArray, "truth_markers", 1)
        # RViz warns of a fixed frame that no transform names.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        anchor = TransformStamped(header=to_header(0.0, frame_id), child_frame_id=f"{frame_id}_simulated")
        node.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[anchor]))

    def publish(self, frame: Frame | RecordedFrame, stamp: float) -> None:
        if not self._ids:
            return
        header, count = to_header(stamp, self._frame_id), len(self._ids)
        if self._tracks.get_subscription_count():
            positions, velocities = frame.positions[self._order], frame.velocities[self._order]
            exact = np.zeros((count, 3, 3))
            states = np.full(count, Status.TRACKED), np.zeros(count, bool), np.full(count, stamp)
            truth = Estimate(stamp, self._ids, positions, velocities, exact, exact, *states)
            self._tracks.publish(encode_tracks(truth, header))
        if self._markers.get_subscription_count() and self._marker_limit.allows(_MARKER_RATE):
            self._markers.publish(self._view.draw(in_3d(frame.positions), header))


class RobotOutput:
    """What each robot's base would publish, `<id>/odom` and that transform, and its true pose on `<id>/true_pose`.

    On the shared /tf the frames are prefixed with the id. On a TF topic for each robot they are not, as in Nav2.
    """

    def __init__(self, node: Node, ids: Sequence[str], frame_id: str, tf_per_robot: bool) -> None:
        self._frame_id = frame_id
        names = list(map(name_for, ids))
        self._prefixes = ["" if tf_per_robot else f"{name}/" for name in names]
        self._odometry = [node.create_publisher(Odometry, f"{name}/odom", _DEPTH) for name in names]
        self._truth = [node.create_publisher(PoseStamped, f"{name}/true_pose", _DEPTH) for name in names]
        topics = [own_tf_topic(name) if tf_per_robot else "/tf" for name in ids]
        publishers = {topic: node.create_publisher(TFMessage, topic, _DEPTH) for topic in set(topics)}
        self._tf = [publishers[topic] for topic in topics]

    def publish(self, frame: Frame, stamp: float) -> None:
        rows = zip(frame.odometry.tolist(), frame.twists.tolist(), frame.poses.tolist(), strict=True)
        for index, (counted, (speed, turn_rate), true) in enumerate(rows):
            prefix, pose = self._prefixes[index], _pose(*counted)
            frames = {"header": to_header(stamp, f"{prefix}odom"), "child_frame_id": f"{prefix}base_link"}
            odometry = Odometry(**frames)
            odometry.pose.pose, odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = pose, speed, turn_rate
            self._odometry[index].publish(odometry)
            transform = Transform(translation=Vector3(x=counted[0], y=counted[1]), rotation=pose.orientation)
            self._tf[index].publish(TFMessage(transforms=[TransformStamped(transform=transform, **frames)]))
            self._truth[index].publish(PoseStamped(header=to_header(stamp, self._frame_id), pose=_pose(*true)))


def _pose(x: float, y: float, heading: float) -> Pose:
    return Pose(position=Point(x=x, y=y), orientation=Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2)))
