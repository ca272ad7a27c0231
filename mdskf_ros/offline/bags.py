"""The ranges in a ROS 1 or ROS 2 bag, with no ROS installed."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from mdskf_ros.core import InputError
from mdskf_ros.drivers.mapping import Driver, load_driver, presets
from mdskf_ros.drivers.rule import TopicReader
from mdskf_ros.offline.bag_rows import BagRows
from mdskf_ros.offline.bag_types import OUR_DEFINITIONS, define
from mdskf_ros.offline.range_table import RangeTable

_log = logging.getLogger(__name__)

Watch: TypeAlias = Callable[[Iterable[Any], int], Iterable[Any]]
"""Passes on a bag's messages, given their number, as a progress bar does."""


def is_bag(path: Path) -> bool:
    """Whether the path names a ROS 1 bag, or a ROS 2 bag's folder or one of its files."""
    return path.is_dir() or path.suffix in (".bag", ".db3", ".mcap") or path.name == "metadata.yaml"


def read_bag(path: Path, driver: str | None = None, watch: Watch | None = None) -> RangeTable:
    """Every range of our own messages, or of those that a preset or mapping file describes, each counted once.

    Times are on the clock of most stamps. A radio with no stamps or another clock is moved onto that one.
    """
    mapping = None if driver is None else load_driver(driver)
    rows, failures, first_failure = BagRows(), 0, ""
    with _opened(path) as bag:
        readers = _readers(bag, mapping)
        connections = [one for one in bag.connections if id(one) in readers]
        messages, count = bag.messages(connections), sum(one.msgcount for one in connections)
        for connection, nanoseconds, data in watch(messages, count) if watch else messages:
            try:
                rows.add(connection, _decoded(bag, data, connection.msgtype), readers[id(connection)], nanoseconds)
            except InputError as error:
                failures, first_failure = failures + 1, first_failure or f"{connection.topic}: {error}"
        if not rows.sizes:
            raise InputError(first_failure or "its messages hold no ranges")
    if failures:
        _log.warning("%s: skipped %d bad messages, the first on %s", path, failures, first_failure)
    return rows.table()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """rosbags' reader. Whatever goes wrong inside becomes one line that names the bag."""
    path.stat()
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        files = sorted(file for file in path.iterdir() if file.is_file() and is_bag(file))
        advice = f": name one of its files, such as {files[0]}" if files else ", so it is not a bag"
        raise InputError(f"{path} is a folder with no metadata.yaml{advice}")
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError(f"reading the bag {path} needs the rosbags package: pip install rosbags") from None
    try:
        # Later releases of ROS write each type's definition into the bag.
        standard = get_typestore(Stores.ROS2_HUMBLE)
        with AnyReader([path.parent if path.name == "metadata.yaml" else path], default_typestore=standard) as bag:
            yield bag
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # A damaged bag fails in SQLite, a decompressor or a parser, each with its own type.
        raise InputError(f"{path} cannot be read as a bag: {' '.join(str(error).split()) or repr(error)}") from error


def _readers(bag: Any, driver: Driver | None) -> dict[int, TopicReader | None]:
    """By the identity of each connection that holds ranges, its reader, or None for our own messages."""
    readers: dict[int, TopicReader | None] = {}
    for connection in bag.connections:
        reader = driver.reader(connection.topic, connection.msgtype) if driver else None
        if reader or (not driver and connection.msgtype in OUR_DEFINITIONS):
            define(bag.typestore, connection.msgtype, driver.definitions if driver else OUR_DEFINITIONS)
            readers[id(connection)] = reader
    if readers:
        return readers
    wanted = driver.wanted if driver else "mdskf_ros/RangeMatrix or RangeList"
    for name in presets():
        preset = load_driver(name)
        if any(preset.reader(connection.topic, connection.msgtype) for connection in bag.connections):
            raise InputError(f"no topic has {wanted}: try --driver {name}")
    examples = {connection.msgtype: connection.topic for connection in bag.connections}
    held = ", ".join(f"{kind} on {topic}" for kind, topic in list(examples.items())[:8]) or "nothing"
    raise InputError(f"no topic has {wanted}: give --driver a mapping file for what it holds ({held})")


def _decoded(bag: Any, data: bytes, message_type: str) -> Any:
    try:
        return bag.deserialize(data, message_type)
    except Exception:  # Which one depends on where the bytes stop making sense.
        raise InputError(f"a message does not fit the definition of {message_type}") from None
