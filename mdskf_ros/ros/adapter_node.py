"""range_adapter: a radio driver's topics, or a DWM1001's serial port, as our `range_list`."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath
from threading import Thread
from typing import Any

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions

from mdskf_ros.core import InputError
from mdskf_ros.drivers.dwm1001 import Dwm1001
from mdskf_ros.drivers.echoes import Echoes
from mdskf_ros.drivers.links import Link, to_ranges
from mdskf_ros.drivers.mapping import Driver, load_driver, presets
from mdskf_ros.drivers.rule import TopicReader
from mdskf_ros.msg import RangeList
from mdskf_ros.ros.conversions import to_range_list
from mdskf_ros.ros.parameters import declare
from mdskf_ros.ros.runner import run
from mdskf_ros.ros.subscription import STEADY, MatchingSubscription

SERIAL_DRIVER = "dwm1001_serial"

_DISCOVERY_PERIOD = 0.25
_SILENCE_PERIOD = 5.0


class RangeAdapter(Node):
    """Stamps pass through as they are, since the tracker corrects a wrong clock. A range with none gets its arrival."""

    def __init__(self) -> None:
        super().__init__("range_adapter")
        choices = f"a preset ({', '.join(presets())}), a mapping file, or {SERIAL_DRIVER}"
        name = declare(self, "driver", "", f"What to read: {choices}.")
        port = declare(self, "port", "/dev/ttyACM0", f"{SERIAL_DRIVER}: the serial port.")
        tag_id = declare(self, "tag_id", "", f"{SERIAL_DRIVER}: the tag's id. By default, its own short address.")
        where = "Read the driver's topics in this namespace and those below it. By default, the node's own."
        self._namespace = PurePosixPath("/", declare(self, "driver_namespace", "", where) or self.get_namespace())
        if not name:
            raise InputError(f"set the parameter driver to {choices}")
        overridable = QoSOverridingOptions.with_default_policies()
        self._publisher = self.create_publisher(RangeList, "range_list", 1000, qos_overriding_options=overridable)
        self._radio: tuple[Dwm1001, Thread] | None = None
        self._topics: dict[tuple[str, str], MatchingSubscription | None] = {}
        self._echoes = Echoes()
        self._heard, self._complaint, self._elsewhere = False, "", ""
        if name == SERIAL_DRIVER:
            self._read_serial(port, tag_id)
        else:
            driver = load_driver(name, (SERIAL_DRIVER,))
            self.create_timer(_DISCOVERY_PERIOD, partial(self._discover, driver), clock=STEADY)
            self.create_timer(_SILENCE_PERIOD, partial(self._explain_silence, driver), clock=STEADY)

    def destroy_node(self) -> None:
        if self._radio:
            self._radio[0].stop()
            self._radio[1].join()
        super().destroy_node()

    def _read_serial(self, port: str, tag_id: str) -> None:
        if find_spec("serial") is None:
            raise InputError(f"{SERIAL_DRIVER} needs pyserial: apt install python3-serial")
        radio = Dwm1001(port, tag_id, self._publish_serial, self._report_serial)
        self._radio = radio, Thread(target=radio.run, daemon=True)
        self._radio[1].start()

    def _publish_serial(self, links: list[Link]) -> None:
        try:
            self._publisher.publish(to_range_list(to_ranges(self._now(), links)))
        except RuntimeError:
            if self.context.ok():  # Ctrl-C closes the publisher before this thread hears of it.
                raise

    def _report_serial(self, state: str, fault: bool) -> None:
        if fault:
            self.get_logger().warning(state)
        else:
            self.get_logger().info(state)

    def _discover(self, driver: Driver) -> None:
        """Subscribe to each new topic that the mapping fits: drivers often add one for each radio that they meet."""
        for topic, types in self.get_topic_names_and_types():
            for name in types:
                if (topic, name) not in self._topics and topic != self._publisher.topic_name:
                    reader = driver.reader(topic, name)
                    # Another namespace may be another site, whose radios have the same ids.
                    if reader and not PurePosixPath(topic).is_relative_to(self._namespace):
                        reader, self._elsewhere = None, topic
                    self._topics[topic, name] = self._subscribe(topic, name, reader) if reader else None

    def _subscribe(self, topic: str, type_name: str, reader: TopicReader) -> MatchingSubscription | None:
        package, _, name = type_name.split("/")
        try:
            message_type = getattr(import_module(f"{package}.msg"), name)
        except (ImportError, AttributeError):
            raise InputError(f"{topic} has the type {type_name}, which is not here: source its workspace") from None
        self.get_logger().info(f"reading {topic}")
        return MatchingSubscription(self, message_type, topic, partial(self._relay, topic, reader))

    def _relay(self, topic: str, reader: TopicReader, messages: list[Any]) -> None:
        for message in messages:
            try:
                time = reader.stamp(message) or self._now()
                links = [link for link in reader.links(message) if not self._echoes.is_echo(link, time)]
                if links:
                    self._publisher.publish(to_range_list(to_ranges(time, links)))
                    self._heard = True
                else:
                    self._complaint = f"the messages on {topic} hold no valid range"
            except InputError as error:
                self._complaint = f"{topic}: {error}"
                self.get_logger().error(f"skipping a message on {self._complaint}", throttle_duration_sec=10.0)

    def _explain_silence(self, driver: Driver) -> None:
        if not self._heard:
            if subscription := next(filter(None, self._topics.values()), None):
                cause = subscription.why_silent()
            elif self._elsewhere:
                cause = f"{self._elsewhere} is outside {self._namespace}: set driver_namespace to / to read it"
            else:
                cause = f"no topic has {driver.wanted}"
            self.get_logger().warning(f"no ranges: {self._complaint or cause}", throttle_duration_sec=30.0)
        self._heard, self._complaint = False, ""

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9


def main() -> int:
    return run(RangeAdapter)
