"""One node's own pose topic and TF frame."""

import math

import numpy as np
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseWithCovariance,
    PoseWithCovarianceStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
)
from rclpy.node import Node
from std_msgs.msg import Header

from mdskf_ros.core import Estimate, Status
from mdskf_ros.core.arrays import Floats
from mdskf_ros.offline.nodes_file import NodeWiring
from mdskf_ros.ros.conversions import in_3d, to_seconds
from mdskf_ros.ros.publisher import LazyPublisher

UNKNOWN_ANGLE_VARIANCE = 1e6
# A node that was not ranged is predicted this often, so that a filter downstream does not count one fix many times.
_REPEAT_PERIOD = 0.09


class WiredNode:
    def __init__(self, node: Node, name: str, wiring: NodeWiring) -> None:
        self.name, self.frame, self.tf_topic = name, wiring.frame, wiring.tf_topic or "/tf"
        self.antenna_offset = wiring.antenna_offset or (0.0, 0.0, 0.0)
        topic = wiring.pose_topic
        self._poses = LazyPublisher(node, PoseWithCovarianceStamped, topic, lasting=False) if topic else None
        self.restart()

    def restart(self) -> None:
        self._published = self._pose_time = -math.inf

    def close(self) -> None:
        if self._poses:
            self._poses.close()

    @property
    def pose_wanted(self) -> bool:
        return self._poses is not None and self._poses.wanted

    def is_due(self, estimate: Estimate, row: int) -> bool:
        """Whether to publish this estimate, which is then taken as done. TF refuses a stamp that it has seen."""
        trusted = estimate.status_codes[row] in (Status.TRACKED, Status.COASTING)
        news = estimate.last_ranged[row] > self._published or estimate.time >= self._published + _REPEAT_PERIOD
        if due := trusted and news and estimate.time > self._published:
            self._published = estimate.time
        return bool(due)

    def publish_position(self, estimate: Estimate, row: int, header: Header) -> None:
        """With no heading, the base is somewhere on a circle around the antenna."""
        forward, left, up = self.antenna_offset
        x, y, z = _position(estimate, row)
        covariance = np.diag([0.0] * 3 + [UNKNOWN_ANGLE_VARIANCE] * 3)
        covariance[:3, :3] = in_3d(estimate.covariances[row : row + 1])[0]
        covariance[:2, :2] += (forward**2 + left**2) / 2 * np.eye(2)
        z -= up if estimate.positions.shape[1] == 3 else 0.0
        self.publish_pose(header, Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(w=1.0)), covariance)

    def publish_pose(self, header: Header, pose: Pose, covariance: Floats) -> None:
        time = to_seconds(header.stamp)
        if self._poses and time >= self._pose_time:
            self._pose_time = time
            uncertain = PoseWithCovariance(pose=pose, covariance=covariance.ravel())
            self._poses.publish(PoseWithCovarianceStamped(header=header, pose=uncertain))

    def transform(self, estimate: Estimate, row: int, header: Header) -> TransformStamped:
        x, y, z = _position(estimate, row)
        transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(w=1.0))
        return TransformStamped(header=header, child_frame_id=self.frame, transform=transform)


def _position(estimate: Estimate, row: int) -> list[float]:
    return [*estimate.positions[row].tolist(), 0.0][:3]
