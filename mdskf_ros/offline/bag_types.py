"""Finds the definition of a message that a bag does not describe, as Humble's SQLite bags do not."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mdskf_ros.core import InputError

RANGE_MATRIX = "mdskf_ros/msg/RangeMatrix"
RANGE_LIST = "mdskf_ros/msg/RangeList"

_START = "std_msgs/Header header\nstring[] node_ids\n"
_ARRAYS = "float32[] ranges\nfloat32[] variances\nfloat32[] rss\nfloat32[] first_path\n"
OUR_DEFINITIONS = {
    RANGE_MATRIX: _START + _ARRAYS,
    RANGE_LIST: _START + "uint32[] sources\nuint32[] targets\n" + _ARRAYS + "float32[] time_offsets\n",
}


def define(typestore: Any, message_type: str, definitions: Mapping[str, str]) -> None:
    """Make rosbags' `typestore` know a type and all that it holds, from a sourced workspace or `definitions`."""
    from rosbags.typesys import TypesysError, get_types_from_msg

    pending, seen = [message_type], set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if name not in typestore.fielddefs:
            text = _installed(name) or definitions.get(name)
            if not text:
                raise InputError(
                    f"the bag does not say what a {name} holds: source the driver's workspace, "
                    "or put the text of its .msg file under definitions in a mapping file"
                )
            try:
                typestore.register(get_types_from_msg(text, name))
            except TypesysError:
                raise InputError(f"the definition of {name} is not the text of a .msg file") from None
        pending += _types_in(typestore.fielddefs[name][1])


def _installed(name: str) -> str | None:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    paths = (Path(prefix, "share", f"{name}.msg") for prefix in prefixes)
    return next((path.read_text(encoding="utf-8") for path in paths if path.is_file()), None)


def _types_in(description: Any) -> Iterator[str]:
    if isinstance(description, tuple | list):
        for part in description:
            yield from _types_in(part)
    elif isinstance(description, str) and "/" in description:
        yield description
