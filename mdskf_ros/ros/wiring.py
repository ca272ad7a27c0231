"""Wires the nodes that the nodes file chooses to topics and frames of their own."""

from collections import defaultdict
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from mdskf_ros.core import Estimate, InputError
from mdskf_ros.core.site import EVERY_NODE
from mdskf_ros.offline.nodes_file import NodeWiring
from mdskf_ros.ros.conversions import row_of
from mdskf_ros.ros.names import PLACEHOLDER, Claims, filled_in
from mdskf_ros.ros.pacing import Complaints
from mdskf_ros.ros.publisher import LazyPublisher
from mdskf_ros.ros.robot import Robot
from mdskf_ros.ros.subscription import MatchingSubscription
from mdskf_ros.ros.timeline import Timeline
from mdskf_ros.ros.tracker_parameters import TrackerParameters
from mdskf_ros.ros.wired_node import WiredNode

# Every topic slows discovery for the whole ROS graph.
MAX_WIRED_NODES = 500
_CLICK_REACH = 2.0
_TOPICS = ("pose_topic", "odometry_topic", "initial_pose_topic")
_OWN_TOPICS = ("ranges", "range_list", "poses", "tracks", "markers")


class Wiring:
    """Nodes named in the file are wired at the start; those under "*" when they appear, until they are forgotten."""

    def __init__(self, node: Node, parameters: TrackerParameters, timeline: Timeline) -> None:
        self.node, self.parameters, self.timeline = node, parameters, timeline
        self.complaints = Complaints(node.get_logger())
        self.claims = Claims()
        self.robots: dict[str, Robot] = {}
        self.refused: dict[str, str] = {}
        self._wired: dict[str, WiredNode] = {}
        self._tf: dict[str, LazyPublisher] = {}
        self._ids: tuple[str, ...] = ()
        self._file = parameters.nodes
        self.named = set(self._file.wirings) - {EVERY_NODE, *parameters.tracker.site.beacon_ids}
        everyone = self._file.wiring(EVERY_NODE)
        self._wires_everyone = _has_outputs(everyone)
        try:
            self._check_template(everyone)
            for name in sorted(self.named):
                self._wire(name)
        except InputError as error:
            raise InputError(f"nodes_file: {error}") from None
        listens = node.resolve_topic_name("initialpose") in (robot.initial_pose_topic for robot in self.robots.values())
        if (self.robots or everyone.odometry_topic) and not listens:
            MatchingSubscription(node, PoseWithCovarianceStamped, "initialpose", self._take_initial_poses, depth=10)

    def take(self, estimate: Estimate) -> None:
        """Call after every update."""
        if self._wires_everyone and estimate.ids is not self._ids:
            self._follow(estimate.ids)
        for name, robot in self.robots.items():
            if (row := row_of(estimate.ids, name)) is not None:
                robot.take(estimate, row)

    def publish(self, estimate: Estimate, header: Header) -> None:
        transforms: dict[LazyPublisher, list[TransformStamped]] = defaultdict(list)
        for name, wired in self._wired.items():
            row, robot = row_of(estimate.ids, name), self.robots.get(name)
            if row is not None and wired.is_due(estimate, row):
                if wired.pose_wanted and not (robot and robot.leads(estimate.time)):
                    wired.publish_position(estimate, row, header)
                if wired.frame and (tf := self.tf(wired.tf_topic)).wanted:
                    transforms[tf].append(wired.transform(estimate, row, header))
        for publisher, batch in transforms.items():
            publisher.publish(TFMessage(transforms=batch))

    def restart(self) -> None:
        for wired in self._wired.values():
            wired.restart()
        for robot in self.robots.values():
            robot.restart()

    def tf(self, topic: str) -> LazyPublisher:
        if topic not in self._tf:
            self._tf[topic] = LazyPublisher(self.node, TFMessage, topic, depth=100, lasting=False)
        return self._tf[topic]

    def claim_frame(self, wired: WiredNode, key: str, frame: str) -> None:
        """A frame has one parent in its tree, so only one thing may move it."""
        if frame == self.parameters["frame_id"] or frame.startswith("/"):
            raise InputError(f"{key} of '{wired.name}' cannot be '{frame}': it must be a frame below frame_id")
        self.claims.claim(f"frame '{frame}' on {self.node.resolve_topic_name(wired.tf_topic)}", wired.name, key)

    def _check_template(self, everyone: NodeWiring) -> None:
        own_tree = PLACEHOLDER in (everyone.tf_topic or "")
        for key in (*_TOPICS, *(() if own_tree else ("frame",))):
            if (text := getattr(everyone, key)) and PLACEHOLDER not in text:
                raise InputError(f"every node would share the {key} '{text}': put {PLACEHOLDER} in it")
        self._resolved_topics(filled_in(everyone, "id"), EVERY_NODE)

    def _resolved_topics(self, wiring: NodeWiring, name: str) -> dict[str, str]:
        topics = {}
        for key in (*_TOPICS, "tf_topic"):
            if topic := getattr(wiring, key):
                try:
                    validate_topic_name(topic)
                    topics[key] = self.node.resolve_topic_name(topic)
                except (NameValidationException, RuntimeError):
                    raise InputError(
                        f"{key} '{topic}' of '{name}' is not a topic name: use at most 200 letters, digits, "
                        "_ and /, with no digit first or after a /"
                    ) from None
                if topics[key] in map(self.node.resolve_topic_name, _OWN_TOPICS):
                    raise InputError(f"{key} of '{name}' cannot be {topics[key]}, which the tracker uses")
        return topics

    def _wire(self, name: str) -> None:
        wiring = filled_in(self._file.wiring(name), name)
        if (
            wiring.publish_map_to_odom
            and not wiring.odometry_topic
            and self._file.wirings.get(name, NodeWiring()).publish_map_to_odom
        ):
            raise InputError(f"publish_map_to_odom of '{name}' needs an odometry_topic")
        if not _has_outputs(wiring):
            return
        if len(self._wired) >= MAX_WIRED_NODES:
            raise InputError(f"at most {MAX_WIRED_NODES} nodes can have a topic or frame: read the tracks topic")
        for key, topic in self._resolved_topics(wiring, name).items():
            if key in _TOPICS:
                self.claims.claim(f"topic {topic}", name, key)
        wired = self._wired[name] = WiredNode(self.node, name, wiring)
        if wiring.frame:
            self.claim_frame(wired, "frame", wiring.frame)
        if wiring.frame or wiring.publish_map_to_odom:
            self.tf(wired.tf_topic)
        if wiring.odometry_topic:
            self.robots[name] = Robot(self, wired, wiring)

    def _unwire(self, name: str) -> None:
        self.claims.release(name)
        if robot := self.robots.pop(name, None):
            robot.close()
        if wired := self._wired.pop(name, None):
            wired.close()
            if wired.tf_topic in self._tf and all(other.tf_topic != wired.tf_topic for other in self._wired.values()):
                self._tf.pop(wired.tf_topic).close()

    def _follow(self, ids: tuple[str, ...]) -> None:
        self._ids, present = ids, set(ids) | self.named
        for name in set(self._wired) - present:
            # Odometry carries a robot on after its ranges are forgotten.
            if name not in self.robots or not self.robots[name].leads(self.timeline.now()):
                self._unwire(name)
        self.refused = {name: reason for name, reason in self.refused.items() if name in present}
        for name in sorted(present - self.named - set(self._wired) - set(self.refused)):
            try:
                self._wire(name)
            except InputError as error:
                self._unwire(name)
                self.refused[name] = str(error)
                self.complaints.add(str(error))

    def _take_initial_poses(self, messages: list[Any]) -> None:
        """RViz has one 2D Pose Estimate tool, so its pose goes to the robot nearest to it."""
        for message in messages:
            point = message.pose.pose.position
            distances = {name: robot.distance_to(point.x, point.y) for name, robot in self.robots.items()}
            nearest = min(distances, key=distances.__getitem__, default=None)
            if nearest is None or (len(distances) > 1 and not distances[nearest] < _CLICK_REACH):
                self.complaints.add(
                    f"ignored an initialpose with no robot within {_CLICK_REACH:g} m: use the robot's own topic"
                )
            else:
                self.robots[nearest].take_initial_poses([message])


def _has_outputs(wiring: NodeWiring) -> bool:
    return bool(wiring.pose_topic or wiring.frame or wiring.odometry_topic)
