"""A node that has odometry: its fused pose, and the map to odom transform."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseWithCovarianceStamped, Quaternion, Transform, TransformStamped, Vector3
from nav_msgs.msg import Odometry as OdometryMessage
from tf2_msgs.msg import TFMessage

from mdskf_ros.core import Estimate, InputError, Status
from mdskf_ros.core.odometry import Odometry, OdometryFusion, RobotPose
from mdskf_ros.core.odometry.path import yaw_of
from mdskf_ros.offline.nodes_file import NodeWiring
from mdskf_ros.ros.conversions import LAST_STAMP, to_header, to_seconds, xyz
from mdskf_ros.ros.pacing import Complaints, RateLimit
from mdskf_ros.ros.subscription import MatchingSubscription
from mdskf_ros.ros.wired_node import WiredNode

if TYPE_CHECKING:
    from mdskf_ros.ros.wiring import Wiring

_ODOMETRY_TIMEOUT = 1.5
_PLANE = np.ix_((0, 1, 5), (0, 1, 5))
# For an initial pose that comes with no covariance: what RViz sends.
_CLICK_VARIANCES = (0.5**2, 0.5**2, math.radians(15) ** 2)


class Robot:
    """Publishes on each odometry message, once the heading is known."""

    def __init__(self, site: Wiring, wired: WiredNode, wiring: NodeWiring) -> None:
        self._site, self._wired, self._wiring = site, wired, wiring
        self._limit = RateLimit()
        self._frames: tuple[str, str] | None = None
        self._frame_fault = ""
        self.complaints = Complaints(site.node.get_logger())
        self.restart()
        if wiring.odom_frame:
            self._claim_frames(wiring.odom_frame, wiring.base_frame or "")
        self._odometry = MatchingSubscription(
            site.node, OdometryMessage, str(wiring.odometry_topic), self._take_odometry, depth=200, lasting=False
        )
        self._initial_poses = MatchingSubscription(
            site.node,
            PoseWithCovarianceStamped,
            str(wiring.initial_pose_topic),
            self.take_initial_poses,
            depth=10,
            lasting=False,
        )
        self.initial_pose_topic = self._initial_poses.topic

    def restart(self) -> None:
        self.fusion = OdometryFusion(self._wired.antenna_offset, self._site.parameters["odometry_drift"])
        self.pose: RobotPose | None = None
        self._antenna = (math.inf, math.inf)
        self._last_ranged = -math.inf
        self._rise, self._rise_variance = 0.0, 0.0

    def close(self) -> None:
        self._odometry.close()
        self._initial_poses.close()

    def leads(self, time: float) -> bool:
        """Whether the fused pose is being published, in place of the position from ranges alone."""
        return self.pose is not None and time < self.pose.time + _ODOMETRY_TIMEOUT

    def distance_to(self, x: float, y: float) -> float:
        return math.dist(self.pose.position if self.pose else self._antenna, (x, y))

    def take(self, estimate: Estimate, row: int) -> None:
        if estimate.last_ranged[row] <= self._last_ranged or estimate.status_codes[row] != Status.TRACKED:
            return
        self._last_ranged = estimate.last_ranged[row]
        position, covariance = estimate.positions[row], estimate.covariances[row]
        self._antenna = position[0], position[1]
        self.fusion.add_position(estimate.time, position, covariance)
        if len(position) == 3 and (now := self.fusion.newest):
            self._rise, self._rise_variance = float(position[2]) - now.base_z - now.lift, covariance[2, 2]

    def take_initial_poses(self, messages: list[Any]) -> None:
        for message in messages:
            try:
                self._set_pose(message)
            except InputError as error:
                self.complaints.add(f"ignored an initial pose for '{self._wired.name}': {error}")

    def advice(self, now: float) -> list[str]:
        """What stands between this robot and a pose, and what to do."""
        newest, faults = self.fusion.newest, [*self.complaints.recent(), *filter(None, [self._frame_fault])]
        if newest is None or now > newest.time + _ODOMETRY_TIMEOUT:
            return [*faults, f"no odometry: {self._odometry.why_silent()}"]
        if self.pose is None and now > self._last_ranged + _ODOMETRY_TIMEOUT:
            return [*faults, "no position: its ranges are missing or ambiguous"]
        if self.pose is None:
            return [*faults, f"no heading yet: drive a metre, or give a 2D Pose Estimate on {self.initial_pose_topic}"]
        if now > self._last_ranged + _ODOMETRY_TIMEOUT:
            faults.append("on odometry alone: its ranges are missing or ambiguous")
        if self.fusion.relocations >= 3 and now < self.fusion.relocated + 60:
            faults.append(
                "ranges keep overruling odometry: check antenna_offset, and that the beacons are not mirrored"
            )
        return faults

    def _set_pose(self, message: Any) -> None:
        frame, pose = self._site.parameters["frame_id"], message.pose.pose
        if message.header.frame_id not in ("", frame):
            raise InputError(f"it is in '{message.header.frame_id}', not '{frame}': change RViz's fixed frame")
        given = np.reshape(message.pose.covariance, (6, 6))[_PLANE].diagonal()
        variances = np.where((given > 0) & (given < 1e6), given, _CLICK_VARIANCES)
        self.fusion.set_pose(xyz(pose.position), yaw_of(_xyzw(pose.orientation)), np.diag(variances))

    def _take_odometry(self, messages: list[Any]) -> None:
        timeline, parameters = self._site.timeline, self._site.parameters
        arrival, newest = timeline.read_clock(), None
        self.fusion.drift = parameters["odometry_drift"]
        for message in messages:
            time = timeline.correct(self._odometry.topic, to_seconds(message.header.stamp), arrival)
            pose = message.pose.pose
            try:
                if self.fusion.add_odometry(Odometry(time, xyz(pose.position), _xyzw(pose.orientation))):
                    newest = message
            except InputError as error:
                self.complaints.add(f"dropped a message of {self._odometry.topic}: {error}")
        if newest is not None and self._limit.allows(parameters["max_publish_rate"]):
            self._check_frames(newest)
            self.pose = self.fusion.pose()
            if self.pose and self._wiring.publish_map_to_odom and not self._frame_fault:
                self._publish_transform(self.pose, newest)
            if self.pose and self._wired.pose_wanted:
                self._publish_pose(self.pose, newest.pose)

    def _publish_transform(self, fused: RobotPose, odometry: Any) -> None:
        parameters = self._site.parameters
        # TF joins this to the odometry's own transform, so it keeps the odometry's clock, right or wrong.
        time = (to_seconds(odometry.header.stamp) or fused.time) + parameters["transform_tolerance"]
        shift = Vector3(x=fused.odom_origin[0], y=fused.odom_origin[1])
        transform = TransformStamped(
            header=to_header(min(time, LAST_STAMP), parameters["frame_id"]),
            child_frame_id=self._wiring.odom_frame or odometry.header.frame_id,
            transform=Transform(translation=shift, rotation=_turned(fused.odom_yaw)),
        )
        self._site.tf(self._wired.tf_topic).publish(TFMessage(transforms=[transform]))

    def _publish_pose(self, fused: RobotPose, counted: Any) -> None:
        covariance = np.diag([0, 0, self._rise_variance, *counted.covariance[[21, 28]], 0])
        covariance[_PLANE] = fused.covariance
        position = Point(x=fused.position[0], y=fused.position[1], z=counted.pose.position.z + self._rise)
        pose = Pose(position=position, orientation=_turned(fused.odom_yaw, _xyzw(counted.pose.orientation)))
        self._wired.publish_pose(to_header(fused.time, self._site.parameters["frame_id"]), pose, covariance)

    def _check_frames(self, odometry: Any) -> None:
        frames = odometry.header.frame_id, odometry.child_frame_id
        if frames == self._frames:
            return
        self._frames, self._frame_fault, wiring = frames, "", self._wiring
        try:
            self._claim_frames(wiring.odom_frame or frames[0], wiring.base_frame or frames[1])
        except InputError as error:
            self._frame_fault = f"map to odom is not published: {error}"
            self.complaints.add(self._frame_fault)

    def _claim_frames(self, odom_frame: str, base_frame: str) -> None:
        if not self._wiring.publish_map_to_odom:
            return
        if not odom_frame:
            raise InputError(f"the odometry of '{self._wired.name}' has no frame_id: set odom_frame")
        self._site.claim_frame(self._wired, "odom_frame", odom_frame)
        if base_frame:
            self._site.claim_frame(self._wired, "base_frame", base_frame)


def _xyzw(orientation: Quaternion) -> tuple[float, float, float, float]:
    return orientation.x, orientation.y, orientation.z, orientation.w


def _turned(yaw: float, orientation: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)) -> Quaternion:
    """`orientation` after a turn about z."""
    (x, y, z, w), sine, cosine = orientation, math.sin(yaw / 2), math.cos(yaw / 2)
    return Quaternion(
        x=cosine * x - sine * y, y=cosine * y + sine * x, z=cosine * z + sine * w, w=cosine * w - sine * z
    )
