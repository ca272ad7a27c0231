"""A driver's YAML mapping: a shipped preset, or the user's own file."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from mdskf_ros.core.errors import InputError, unknown_name
from mdskf_ros.drivers.rule import Rule, TopicReader, full_type
from mdskf_ros.offline.yaml_file import Section, read_yaml
from mdskf_ros.shipped import CONFIG_FOLDER

PRESET_FOLDER = CONFIG_FOLDER / "drivers"

_RULE_KEYS = [item.name for item in fields(Rule)]
_REQUIRED = ("type", "source", "target", "range")


@dataclass(frozen=True)
class Driver:
    """`definitions` holds the text of .msg files by type, for bags that do not."""

    name: str
    rules: tuple[Rule, ...]
    definitions: dict[str, str]

    def reader(self, topic: str, message_type: str) -> TopicReader | None:
        """The reader of the first rule that fits the topic, if any does."""
        return next(filter(None, (rule.reader(topic, message_type) for rule in self.rules)), None)

    @property
    def wanted(self) -> str:
        """The types and topics that it reads, in words."""
        return " or ".join(rule.type + (f" on {rule.topic}" if rule.topic else "") for rule in self.rules)


def presets() -> list[str]:
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml"))


def load_driver(name: str, other_names: tuple[str, ...] = ()) -> Driver:
    """The preset of that name, or the mapping file at that path. `other_names` are offered for a misspelling too."""
    path = PRESET_FOLDER / f"{name}.yaml" if name in presets() else Path(name)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"there is no mapping file {name}")
        known = [*presets(), *other_names]
        if len(kinds := [other for other in known if other.startswith(f"{name.lower()}_")]) > 1:
            raise InputError(f"unknown driver '{name}': choose from {', '.join(kinds)}")
        raise unknown_name("driver", name, known)
    top = read_yaml(path)
    top.check_keys([*_RULE_KEYS, "messages", "definitions"], "key")
    entries = top.get("messages", [Section(path)])
    if not entries or not isinstance(entries, list) or not all(isinstance(entry, Section) for entry in entries):
        raise top.error("messages", "messages must be a list, each entry a '-' and then 'name: value' lines")
    definitions = {full_type(key): text for key, text in _texts(top.section("definitions")).items()}
    return Driver(name, tuple(_rule(top, entry) for entry in entries), definitions)


def _rule(top: Section, entry: Section) -> Rule:
    """An entry of `messages`, which takes from the top of the file any key that it lacks."""
    entry.check_keys(_RULE_KEYS, "key")
    values = {key: _value(part, key) for part in (top, entry) for key in _RULE_KEYS if part.get(key) is not None}
    with entry.at():
        for key in _REQUIRED:
            if not values.get(key):
                raise InputError(f"{key} is missing")
        return Rule(**values)


def _value(section: Section, key: str) -> Any:
    value = section[key]
    if key in ("scale", "stamp_scale"):
        factor = section.numeric(key)
        if type(factor) not in (int, float) or not 0 < factor < math.inf:
            raise section.error(key, f"{key} must be a positive number such as 0.001, not {value!r}")
        return factor
    if key == "names":
        names = section.section(key)
        return {placeholder: _texts(names.section(placeholder)) for placeholder in names}
    if key == "ignore":
        if not isinstance(value, list):
            return (section.text(key),)
        if not all(type(name) in (str, int) for name in value):
            raise section.error(key, "put each id under ignore in quotes")
        return tuple(map(str, value))
    if isinstance(value, Section):
        raise section.error(key, f"{key} starts with a brace, so put it in quotes")
    return section.text(key)


def _texts(section: Section) -> dict[str, str]:
    return {key: section.text(key) for key in section}
