"""Paths to a message's fields, such as `nodes[].dis`, and id templates, such as `"A{nodes[].id}"`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from mdskf_ros.core.errors import InputError, unknown_name

Place: TypeAlias = tuple[int, ...]
"""Where a link is in its message: one index for each `[]` in the path of the range."""
Getter: TypeAlias = Callable[[Any, Place], Any]

_STEP = re.compile(r"([A-Za-z_]\w*)(?:\[(\d*)\])?")
_PLACEHOLDER = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
_INDEX = re.compile(r"#([1-9]?)")


def field_names(message: Any) -> list[str]:
    """The fields of a message of rclpy's or of a bag's. A number or a list has none."""
    if hasattr(message, "get_fields_and_field_types"):
        return list(message.get_fields_and_field_types())
    return [name for name in getattr(message, "__dataclass_fields__", ()) if not name.startswith("__")]


class FieldPath:
    """Names joined by dots. `name[2]` is one entry of a list, and `name[]` is each in turn."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._names: list[str] = []
        self._entries: list[str | None] = []
        for part in text.split("."):
            step = _STEP.fullmatch(part)
            if not step:
                raise InputError(f"'{text}' is not a path to a field, such as range or nodes[].distance")
            self._names.append(step[1])
            self._entries.append(step[2])
        self.depth = self._entries.count("")

    def get(self, message: Any, place: Place = ()) -> Any:
        """The value at `place`. If `place` is too short, the first list that it does not index."""
        value, depth = message, 0
        for step, entry in enumerate(self._entries):
            try:
                value = getattr(value, self._names[step])
            except AttributeError:
                value = getattr(value, self._respell(value, step))
            if entry is None:
                continue
            if not entry and depth == len(place):
                return value
            try:
                value = value[int(entry) if entry else place[depth]]
            except (IndexError, TypeError):
                problem = f"has only {len(value)} entries" if hasattr(value, "__len__") else "is not a list"
                raise InputError(f"'{self._names[step]}' in {self.text} {problem}") from None
            depth += not entry
        return value

    def places(self, message: Any) -> list[Place]:
        """Every place at which this path has a value."""
        places: list[Place] = [()]
        try:
            for _ in range(self.depth):
                places = [(*place, index) for place in places for index in range(len(self.get(message, place)))]
        except TypeError:
            raise InputError(f"{self.text} has [] after a field that is not a list") from None
        return places

    def number(self, message: Any, place: Place = ()) -> float:
        value = self.get(message, place)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputError(f"{self.text} is not a number{_advice(value)}") from None

    def _respell(self, value: Any, step: int) -> str:
        # A port to ROS 2 has to rename anchorId to anchor_id, and one mapping should serve both.
        wanted, known = self._names[step], field_names(value)
        if not known:
            raise InputError(f"'{self._names[step - 1]}' in {self.text} has no fields{_advice(value)}")
        for name in known:
            if name.replace("_", "").lower() == wanted.replace("_", "").lower():
                self._names[step] = name
                return name
        raise unknown_name("field", wanted, known)


def id_getter(template: str, depth: int, topic_parts: Mapping[str, str], names: Mapping[str, Any]) -> Getter:
    """A function that fills in an id's `{field}`, `{part of the topic}` and `{#}` (the index in the list).

    `names` holds, by placeholder, the text that stands for each value.
    """
    literals = _PLACEHOLDER.split(template)[::3]
    if any("{" in literal or "}" in literal for literal in literals):
        raise InputError(f"'{template}' has a brace without its partner")
    pieces = [
        (_text_getter(_value_getter(key, depth, topic_parts), key, spec, names.get(key, {})), literal)
        for (key, spec), literal in zip(_PLACEHOLDER.findall(template), literals[1:], strict=True)
    ]

    def get(message: Any, place: Place) -> str:
        text = literals[0]
        for piece, literal in pieces:
            text += piece(message, place) + literal
        return text

    return get


def placeholders(template: str) -> list[str]:
    return [key for key, _ in _PLACEHOLDER.findall(template)]


def link_path(text: str, depth: int) -> FieldPath:
    """A path that has one value for each link of a range `depth` lists deep."""
    path = FieldPath(text)
    if path.depth > depth:
        raise InputError(f"{text} goes through more lists than the range does")
    return path


def _value_getter(key: str, depth: int, topic_parts: Mapping[str, str]) -> Getter:
    if key in topic_parts:
        return lambda message, place: topic_parts[key]
    if index := _INDEX.fullmatch(key):
        level = int(index[1] or depth)
        if not 1 <= level <= depth:
            raise InputError(f"{{{key}}} is an index into a list, but the range goes through {depth or 'no'} []")
        return lambda message, place: place[level - 1]
    return link_path(key, depth).get


def _text_getter(get: Getter, key: str, spec: str, names: Mapping[str, str]) -> Getter:
    def text(message: Any, place: Place) -> str:
        value = get(message, place)
        try:
            if not isinstance(value, str | int):
                value = value[0] if isinstance(value, bytes) else _whole(value)
            written = format(value, spec)
        except (TypeError, ValueError, OverflowError):
            wanted = f"a value for the format '{spec}'" if spec else "text or a whole number"
            raise InputError(f"{key} is not {wanted}{_advice(value)}") from None
        return names.get(written, written)

    return text


def _whole(value: Any) -> int:
    if int(value) != value:
        raise ValueError(value)
    return int(value)


def _advice(value: Any) -> str:
    if known := field_names(value):
        return f": choose from its fields {', '.join(known)}"
    return ": it is a list, so add []" if hasattr(value, "__len__") and not isinstance(value, str) else ""
