"""A publisher whose QoS can be overridden, and that knows whether a message is worth building."""

from typing import Any

from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions

from mdskf_ros.core import InputError
from mdskf_ros.ros.parameters import overrides_qos

_POLICIES = (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)


class LazyPublisher:
    """Reliable by default, which every subscriber can hear. One that is not `lasting` may be closed."""

    def __init__(self, node: Node, message_type: type, topic: str, depth: int = 10, lasting: bool = True) -> None:
        self._node = node
        # Each event handler slows every pass of the executor. A subscriber with the wrong QoS is warned on its side.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        options = QoSOverridingOptions(_POLICIES) if lasting or overrides_qos(node, topic) else None
        try:
            self._publisher = node.create_publisher(
                message_type,
                topic,
                depth,
                event_callbacks=events,
                qos_overriding_options=options,
            )
        except (RuntimeError, ParameterException) as error:
            raise InputError(f"QoS of {topic}: {error}") from None
        self._latched = self._publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    @property
    def wanted(self) -> bool:
        return self._latched or self._publisher.get_subscription_count() > 0

    def publish(self, message: Any) -> None:
        self._publisher.publish(message)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
