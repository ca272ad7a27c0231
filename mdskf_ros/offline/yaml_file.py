"""Reads YAML so that ids stay text, no key is silently dropped, and errors name the line."""

import re
from collections.abc import Iterator
from itertools import accumulate, count
from pathlib import Path
from typing import Any

import yaml

from mdskf_ros.core.errors import InputError
from mdskf_ros.offline.section import Section

MAX_BYTES = 20_000_000
MAX_DEPTH = 30
MAX_VALUES = 1_000_000

_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+|[1-9][0-9]*(?=[eE]))([eE][+-]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": float("nan")}
_WORDS |= {".inf": float("inf"), "-.inf": -float("inf")}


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
        _check_depth(content, path)
        values = [_value(node, path, count()) for node in yaml.compose_all(content, yaml.CBaseLoader)]
    except yaml.MarkedYAMLError as error:
        raise _error(path, error.problem_mark, _explain(error)) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text: save the file in UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: an anchor refers to itself") from None
    documents = [value for value in values if value is not None]
    if len(documents) > 1:
        raise InputError(f"{path} holds {len(documents)} documents: remove the '---' between them")
    if documents and not isinstance(documents[0], Section):
        raise InputError(f"{path}, line 1: expected 'name: value' lines, with a space after each colon")
    return documents[0] if documents else Section(path)


def _check_depth(content: bytes, path: Path | str) -> None:
    """PyYAML composes by recursion in C, so nesting without a limit would crash it."""
    events = yaml.parse(content, yaml.CBaseLoader)
    steps = (isinstance(e, yaml.CollectionStartEvent) - isinstance(e, yaml.CollectionEndEvent) for e in events)
    if any(depth > MAX_DEPTH for depth in accumulate(steps)):
        raise InputError(f"{path} nests deeper than the limit of {MAX_DEPTH} levels")


def _value(node: yaml.Node, path: Path | str, counter: Iterator[int]) -> Any:
    if next(counter) > MAX_VALUES:
        raise InputError(f"{path} holds more than the limit of {MAX_VALUES} values")
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _scalar(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, path, counter) for item in node.value]
    section = Section(path, node.start_mark.line + 1)
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _error(path, key.start_mark, "a name must be plain text")
        if key.value in section:
            raise _error(path, key.start_mark, f"'{key.value}' is already given on line {section.lines[key.value]}")
        spelling = item.value if isinstance(item, yaml.ScalarNode) else None
        section.add(key.value, _value(item, path, counter), spelling, key.start_mark.line + 1)
    merged = section.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, Section):
            raise section.error("<<", "<< must refer to a mapping")
        section.fill_from(other)
    return section


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)


def _explain(error: yaml.MarkedYAMLError) -> str:
    words = ", ".join(filter(None, (error.context, error.problem)))
    if "scanning an alias" in words:
        return 'write "*" in quotes'
    if "tab" in words or "cannot start any token" in words:
        return "not valid YAML: indent with spaces, not tabs, and quote text that starts with a symbol"
    if "mapping values are not allowed" in words:
        return "not valid YAML: here and on the line above, check the indentation and that a space follows the colon"
    return f"not valid YAML ({words})"


def _error(path: Path | str, mark: Any, cause: str) -> InputError:
    return InputError(f"{path}, line {mark.line + 1}: {cause}")
