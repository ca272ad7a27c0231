"""The nodes file: what is known of each node, and how it is wired into ROS."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mdskf_ros.core import InputError, NodePrior
from mdskf_ros.core.limits import check_id
from mdskf_ros.core.site import EVERY_NODE
from mdskf_ros.offline.section import Section
from mdskf_ros.offline.yaml_file import read_yaml

MAX_ANTENNA_OFFSET = 100.0


@dataclass(frozen=True)
class NodeWiring:
    """A node's topics and frames as typed; None where not given. `antenna_offset` is (x, y, z) in `base_frame`."""

    pose_topic: str | None = None
    frame: str | None = None
    odometry_topic: str | None = None
    initial_pose_topic: str | None = None
    antenna_offset: tuple[float, float, float] | None = None
    odom_frame: str | None = None
    base_frame: str | None = None
    tf_topic: str | None = None
    publish_map_to_odom: bool | None = None


@dataclass(frozen=True)
class NodesFile:
    """Both are keyed by id, with "*" for every node. `priors` is what `Tracker` takes as `nodes`."""

    priors: dict[str, NodePrior] = field(default_factory=dict)
    wirings: dict[str, NodeWiring] = field(default_factory=dict)

    def wiring(self, node: str) -> NodeWiring:
        """A node's wiring, with that of "*" where it has none."""
        layers = (vars(self.wirings[name]) for name in (EVERY_NODE, node) if name in self.wirings)
        return NodeWiring(**{key: value for layer in layers for key, value in layer.items() if value is not None})


_PRIOR_KEYS = [item.name for item in fields(NodePrior)]
_WIRING_KEYS = [item.name for item in fields(NodeWiring)]


def read_nodes(path: Path | str) -> NodesFile:
    return parse_nodes(read_yaml(path))


def parse_nodes(top: Section) -> NodesFile:
    nodes = NodesFile()
    for name in top:
        with top.at(name):
            check_id(name)
            if name in _PRIOR_KEYS + _WIRING_KEYS and not isinstance(top[name], Section):
                raise InputError(f'{name} must be indented under the id of a node, or under "*" for every node')
            entry = top.section(name)
            entry.check_keys(_PRIOR_KEYS + _WIRING_KEYS)
            nodes.priors[name] = _prior(entry)
            wiring = {key: _wiring(entry, key) for key in _WIRING_KEYS if entry.get(key) is not None}
            nodes.wirings[name] = NodeWiring(**wiring)
    for name, prior in nodes.priors.items():
        with top.at(name):
            prior.over(nodes.priors.get(EVERY_NODE, NodePrior()))
    return nodes


def _prior(entry: Section) -> NodePrior:
    values = {key: entry.numeric(key) for key in _PRIOR_KEYS if key in entry}
    for key, value in values.items():
        with entry.at(key):
            if key == "position" and isinstance(value, str):
                raise InputError(f"position must be [x, y] or [x, y, z], in square brackets, not {value!r}")
            NodePrior(**{key: value})
    return NodePrior(**values)


def _wiring(entry: Section, key: str) -> Any:
    with entry.at(key):
        if key == "antenna_offset":
            return _offset(entry.numeric(key))
        if key != "publish_map_to_odom":
            return entry.text(key)
        if not isinstance(entry[key], bool):
            raise InputError(f"{key} must be true or false, not {entry[key]!r}")
        return entry[key]


def _offset(value: Any) -> tuple[float, ...]:
    numbers = isinstance(value, list) and all(type(item) in (int, float) for item in value)
    if not numbers or len(value) not in (2, 3) or not all(abs(item) <= MAX_ANTENNA_OFFSET for item in value):
        raise InputError(f"antenna_offset must be [x, y] or [x, y, z] within {MAX_ANTENNA_OFFSET:g} m, not {value!r}")
    return tuple(map(float, [*value, 0][:3]))
