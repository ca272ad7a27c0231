"""Reads YAML so that ids stay text, no key is silently dropped, and errors name the line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from mdskf_ros.core.config import Setting
from mdskf_ros.core.errors import InputError, unknown_name

MAX_BYTES = 20_000_000
MAX_DEPTH = 30
MAX_VALUES = 2_000_000

_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+|[1-9][0-9]*(?=[eE]))([eE][+-]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": float("nan")}
_WORDS |= {".inf": float("inf"), "-.inf": -float("inf")}


class _LocatedError(InputError):
    """An error that already names its file."""


class Section(dict[str, Any]):
    """A YAML mapping, with text for keys, that knows where each key stands. Nested mappings are Sections too."""

    def __init__(self, path: Path | str = "", line: int = 1) -> None:
        super().__init__()
        self.path, self.line = path, line
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}

    def error(self, key: str | None, cause: object) -> InputError:
        """An error that names the file, and the line of `key` or else of this section. Line 0 is not in a file."""
        line = self.lines.get(key or "", self.line)
        return _LocatedError(f"{self.path}, line {line}: {cause}" if line else str(cause))

    def copy(self) -> Section:
        section = Section(self.path, self.line)
        for key, value in self.items():
            _add(section, key, value, self.spellings.get(key), self.lines.get(key, self.line))
        return section

    @contextmanager
    def at(self, key: str | None = None) -> Iterator[None]:
        """Give any InputError raised inside the file and line of `key`, unless it has them."""
        try:
            yield
        except _LocatedError:
            raise
        except InputError as error:
            raise self.error(key, error) from None

    def check_keys(self, known: Iterable[str], kind: str = "setting") -> None:
        """Raise for a misspelled key, suggesting the right one."""
        names = list(known)
        for key in self:
            if key not in names:
                raise self.unknown(key, names, kind)

    def unknown(self, key: str, known: Iterable[str], kind: str = "setting") -> InputError:
        return self.error(key, unknown_name(kind, key, known))

    def numeric(self, key: str) -> Any:
        """The value under `key`, in which text that spells a number, such as "1.5" or 02, has become one."""
        return _numeric(self[key])

    def setting(self, setting: Setting) -> Any:
        """The value under a setting's name, checked and in its type."""
        name = setting.name
        with self.at(name):
            if self[name] is None and setting.default is not None:
                raise InputError(f"{name} has no value")
            value = setting.parse(self[name] if setting.kind is str else self.numeric(name))
            if type(value) is int and value != self.numeric(name):
                raise InputError(f"{name} must be a whole number, not {self[name]}")
        return value

    def text(self, key: str) -> str:
        """A value exactly as typed, even if it looks like a number, as the id 1E15 does."""
        if key not in self.spellings:
            raise self.error(key, f"{key} must be text" if key in self else f"{key} is missing")
        return self.spellings[key]

    def section(self, key: str) -> Section:
        """The mapping under `key`, which is empty if nothing is."""
        value = self.get(key)
        if value is None:
            return Section(self.path, self.lines.get(key, self.line))
        if not isinstance(value, Section):
            raise self.error(key, f"'{key}' must be followed by indented 'name: value' lines")
        return value


def read_yaml(path: Path | str) -> Section:
    """The mapping in a YAML file. Only decimal numbers, true, false and null are converted: 0123 and no are text."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a YAML file")
    return parse_yaml(content, path)


def parse_yaml(content: bytes, path: Path | str) -> Section:
    """As `read_yaml`, where `path` only names the content in errors."""
    try:
        documents = _Builder(path, content).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise InputError(f"{path}, line {mark.line + 1 if mark else 1}: {_explain(error)}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text: save the file in UTF-8") from None
    if len(documents) > 1:
        raise InputError(f"{path} holds {len(documents)} documents: remove the '---' between them")
    if documents and not isinstance(documents[0], Section):
        raise InputError(f"{path}, line 1: expected 'name: value' lines, with a space after each colon")
    return documents[0] if documents else Section(path)


def _explain(error: yaml.MarkedYAMLError) -> str:
    words = ", ".join(filter(None, (error.context, error.problem)))
    if "alias" in words:
        return 'write "*" in quotes'
    if "tab" in words or "cannot start any token" in words:
        return f"not valid YAML ({words}): indent with spaces, not tabs, and quote text that starts with a symbol"
    return f"not valid YAML ({words})"


class _Builder:
    """Builds values from the parser's events, which still hold each value's spelling and line."""

    def __init__(self, path: Path | str, content: bytes) -> None:
        self._path = path
        self._events = yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._anchors: dict[str, tuple[Any, str | None, int]] = {}
        self._count = 0

    def documents(self) -> list[Any]:
        values = [self._value(event, 0)[0] for event in self._events if isinstance(event, yaml.NodeEvent)]
        return [value for value in values if value is not None]

    def _value(self, event: Any, depth: int) -> tuple[Any, str | None]:
        """The value that starts at `event`, and its spelling if it is a scalar."""
        before, spelling = self._count, None
        value: Any
        if depth > MAX_DEPTH or self._count > MAX_VALUES:
            raise self._error(event, f"more than {MAX_DEPTH} levels or {MAX_VALUES} values, which are the limits")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} refers to nothing above it")
            value, spelling, size = self._anchors[event.anchor]
            self._count += size
            return value, spelling
        self._count += 1
        if isinstance(event, yaml.ScalarEvent):
            spelling = event.value
            value = spelling if event.style else _scalar(spelling)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1)[0] for item in self._children()]
        else:
            value = self._section(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, spelling, self._count - before
        return value, spelling

    def _section(self, start: Any, depth: int) -> Section:
        section = Section(self._path, start.start_mark.line + 1)
        merged = []
        for event in self._children():
            key = self._value(event, depth)[1]
            if key is None:
                raise self._error(event, "a name must be plain text")
            if key in section:
                raise self._error(event, f"'{key}' is already given on line {section.lines[key]}")
            value, spelling = self._value(next(self._events), depth)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
            else:
                _add(section, key, value, spelling, event.start_mark.line + 1)
        for other in merged:
            if not isinstance(other, Section):
                raise self._error(start, "<< must refer to a mapping")
            self._count += len(other)
            for key in (key for key in other if key not in section):
                _add(section, key, other[key], other.spellings.get(key), other.lines[key])
        return section

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._path}, line {event.start_mark.line + 1}: {cause}")


def _add(section: Section, key: str, value: Any, spelling: str | None, line: int) -> None:
    section[key], section.lines[key] = value, line
    if spelling is not None:
        section.spellings[key] = spelling


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)


def _numeric(value: Any) -> Any:
    if isinstance(value, list):
        return [_numeric(item) for item in value]
    if not isinstance(value, str):
        return value
    try:
        return float(value.replace("−", "-"))
    except ValueError:
        return value
