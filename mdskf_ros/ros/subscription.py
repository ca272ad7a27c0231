"""A subscription that hears every publisher, whatever its QoS, and hands over its whole backlog at once."""

from collections.abc import Callable
from functools import cache
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from mdskf_ros.ros.parameters import declare, overrides_qos

STEADY = Clock(clock_type=ClockType.STEADY_TIME)
_CHECK_PERIOD = 0.25


class MatchingSubscription:
    """Reliable unless a publisher is best-effort: best effort loses large messages, and reliable would not hear it.

    `callback` takes a list of every message that is waiting, oldest first. The parameters
    `qos_overrides.TOPIC.subscription.reliability`, `.depth` and `.durability` override the choice. One that is not
    `lasting` may be closed.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[list[Any]], None],
        depth: int = 1000,
        lasting: bool = True,
    ) -> None:
        self._node, self._type, self._name, self._callback = node, message_type, topic, callback
        self.topic: str = node.resolve_topic_name(topic)
        self._overridable = lasting or overrides_qos(node, topic)
        self._wanted = self._override(
            "reliability", "auto", "auto follows the publishers.", choices=("auto", "reliable", "best_effort")
        )
        self._durability = self._override(
            "durability", "volatile", "Whether to ask for past messages.", choices=("volatile", "transient_local")
        )
        self._depth = self._override("depth", depth, "How many messages may wait.", limits=(1, 5000))
        self.reliable = self._wanted == "reliable" or (self._wanted == "auto" and not self._any_best_effort())
        self._subscription = self._subscribe()
        _subscriptions_of(node).add(self)

    def close(self) -> None:
        _subscriptions_of(self._node).discard(self)
        self._node.destroy_subscription(self._subscription)

    def has_publisher(self) -> bool:
        return bool(self._publishers())

    def why_silent(self) -> str:
        """The likeliest reason that nothing arrives."""
        publishers = self._publishers()
        ours = f"{self._type.__module__.split('.')[0]}/msg/{self._type.__name__}"
        for publisher in publishers:
            who = f"{publisher.node_name} publishes {self.topic}"
            if publisher.topic_type != ours:
                return f"{who} as {publisher.topic_type}, not {ours}"
            if self._wanted == "reliable" and publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
                return f"{who} best-effort, but a QoS override asks for reliable"
            if self._durability != "volatile" and publisher.qos_profile.durability == DurabilityPolicy.VOLATILE:
                return f"{who} volatile, but a QoS override asks for transient_local"
        if publishers:
            return f"{publishers[0].node_name} advertises {self.topic} but sends nothing"
        elsewhere = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if ours in types and self._node.count_publishers(name)
        ]
        advice = f", but {elsewhere[0]} has that type: check namespace and remapping" if elsewhere else ""
        return f"nothing publishes {self.topic}{advice}"

    def _override(self, policy: str, default: Any, description: str, **allowed: Any) -> Any:
        name = f"qos_overrides.{self.topic}.subscription.{policy}"
        if not self._overridable:
            return default
        if self._node.has_parameter(name):
            return self._node.get_parameter(name).value
        return declare(self._node, name, default, description, **allowed)

    def _subscribe(self) -> Any:
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy[self._durability.upper()],
        )
        # Each event handler slows every pass of the executor, and `why_silent` reports a mismatch better.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(self._type, self._name, self._take_backlog, qos, event_callbacks=events)

    def _take_backlog(self, message: Any) -> None:
        # The executor takes one message a pass, and a pass costs more than a small update.
        messages, handle = [message], self._subscription.handle
        with handle:
            while len(messages) < self._depth and (taken := handle.take_message(self._type, False)):
                messages.append(taken[0])
        self._callback(messages)

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self._name)

    def _any_best_effort(self) -> bool:
        return any(info.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for info in self._publishers())

    def follow_publishers(self) -> None:
        # With no publisher left the choice stays, so that one which restarts is heard at once.
        if self._wanted == "auto" and self._any_best_effort() == self.reliable and self.has_publisher():
            self.reliable = not self.reliable
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe()
            self._node.get_logger().info(f"{self.topic} is now {'reliable' if self.reliable else 'best-effort'}")


@cache
def _subscriptions_of(node: Node) -> set[MatchingSubscription]:
    """They share one timer, since each timer slows every pass of the executor."""
    subscriptions: set[MatchingSubscription] = set()

    def follow() -> None:
        for subscription in subscriptions:
            subscription.follow_publishers()

    node.create_timer(_CHECK_PERIOD, follow, clock=STEADY)
    return subscriptions
