"""One entry of a driver mapping: which messages it is for, and where their ranges are."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from mdskf_ros.core.errors import InputError, unknown_name
from mdskf_ros.core.limits import check_id
from mdskf_ros.drivers.fields import FieldPath, Place, field_names, id_getter, link_path, placeholders
from mdskf_ros.drivers.links import Link

_TYPE = re.compile(r"[\w*]+/(msg/)?[\w*\[\]]+")
_TOPIC_PART = re.compile(r"\{([A-Za-z_]\w*)\}")


def full_type(name: str) -> str:
    """`sensor_msgs/Range` as ROS 2 and bags spell it: `sensor_msgs/msg/Range`."""
    return name if "/msg/" in name else name.replace("/", "/msg/")


@dataclass(frozen=True)
class Rule:
    """The fields are the keys of the YAML file, which docs/radios.md describes."""

    type: str
    source: str
    target: str
    range: str
    topic: str = ""
    scale: float = 1.0
    stamp: str = ""
    stamp_scale: float = 1.0
    valid: str = ""
    variance: str = ""
    deviation: str = ""
    rss: str = ""
    first_path: str = ""
    names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not _TYPE.fullmatch(self.type):
            raise InputError(f"type '{self.type}' is not of the form package/Message")
        if self.variance and self.deviation:
            raise InputError("give variance or deviation, not both")
        if self.source == self.target:
            raise InputError(f"source and target are both '{self.source}'")
        used = placeholders(self.source) + placeholders(self.target)
        for key in self.names:
            if key not in used:
                raise unknown_name("placeholder under names", key, used)
        parts = _TOPIC_PART.findall(self.topic)
        if len(set(parts)) < len(parts) or re.search(r"[{}*]", _TOPIC_PART.sub("", self.topic)):
            raise InputError(f"topic '{self.topic}' must mark each varying part as {{name}}, each with its own name")
        TopicReader(self, dict.fromkeys(parts, ""))  # Checks the paths, as far as can be without a message.

    def reader(self, topic: str, message_type: str) -> TopicReader | None:
        """A reader for the topic, or None if this rule is not for it. A relative pattern fits in any namespace."""
        if not fnmatchcase(full_type(message_type), full_type(self.type)):
            return None
        pieces = _TOPIC_PART.split(self.topic)
        pattern = "".join(f"(?P<{text}>[^/]+)" if odd % 2 else re.escape(text) for odd, text in enumerate(pieces))
        namespace = "" if self.topic.startswith("/") else ".*/" if self.topic else ".*"
        match = re.fullmatch(namespace + pattern, "/" + topic.lstrip("/"))
        return TopicReader(self, match.groupdict()) if match else None


class TopicReader:
    """Reads one topic's messages. One that does not fit the rule raises `InputError`."""

    def __init__(self, rule: Rule, topic_parts: Mapping[str, str]) -> None:
        self._rule = rule
        self._range = FieldPath(rule.range)
        depth = self._range.depth
        self._source = id_getter(rule.source, depth, topic_parts, rule.names)
        self._target = id_getter(rule.target, depth, topic_parts, rule.names)
        self._valid, self._spread, self._rss, self._first_path = (
            link_path(text, depth) if text else None
            for text in (rule.valid, rule.variance or rule.deviation, rule.rss, rule.first_path)
        )
        self._stamp = FieldPath(rule.stamp) if rule.stamp else None
        if self._stamp and self._stamp.depth:
            raise InputError(f"stamp {rule.stamp} is in a list, but a message has one stamp")
        self._checked = False

    def stamp(self, message: Any) -> float:
        """The message's own time in seconds, or 0 if it has none."""
        if self._stamp is None:
            return 0.0
        stamp = self._stamp.get(message)
        if hasattr(stamp, "nanosec"):
            return stamp.sec + stamp.nanosec * 1e-9
        return self._stamp.number(message) * self._rule.stamp_scale

    def links(self, message: Any) -> list[Link]:
        """The message's links, less those marked invalid and the empty slots, which hold 0 or NaN."""
        if not self._checked:
            self._check_constants(message)
        rule, links = self._rule, []
        for place in self._range.places(message):
            distance = self._range.number(message, place) * rule.scale
            if not abs(distance) > 0 or (self._valid and not self._valid.number(message, place)):
                continue
            source, target = self._source(message, place), self._target(message, place)
            if source in rule.ignore or target in rule.ignore:
                continue
            check_id(source)
            check_id(target)
            spread = _reading(self._spread, message, place) * rule.scale
            variance = spread * (spread if rule.deviation else rule.scale) if spread > 0 else math.nan
            powers = _reading(self._rss, message, place), _reading(self._first_path, message, place)
            links.append(Link(source, target, distance, variance, *powers))
        return links

    def _check_constants(self, message: Any) -> None:
        # Without its braces a field's name would become the id of every radio.
        for constant in (self._rule.source, self._rule.target):
            if "{" not in constant and re.split(r"[.\[]", constant)[0] in field_names(message):
                raise InputError(f"'{constant}' names a field: write \"{{{constant}}}\" to use its value as the id")
        self._checked = True


def _reading(path: FieldPath | None, message: Any, place: Place) -> float:
    # Drivers leave a field that they do not fill at 0.
    return math.nan if path is None else path.number(message, place) or math.nan
