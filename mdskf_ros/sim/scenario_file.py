"""Reads a scenario's YAML file."""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from pathlib import Path
from typing import Any

from mdskf_ros.core.config import Setting
from mdskf_ros.core.errors import InputError, unknown_name
from mdskf_ros.core.limits import MAX_COORDINATE, MAX_LINKS, MAX_NODES, check_id
from mdskf_ros.offline.nodes_file import parse_nodes
from mdskf_ros.offline.section import Section
from mdskf_ros.offline.yaml_file import read_yaml
from mdskf_ros.shipped import CONFIG_FOLDER
from mdskf_ros.sim.scenario import Group, Outage, Point, Radio, Scenario

SCENARIO_FOLDER = CONFIG_FOLDER / "scenarios"


def scenario_names() -> list[str]:
    return sorted(path.stem for path in SCENARIO_FOLDER.glob("*.yaml"))


def scenario_path(name: Path | str) -> Path:
    """The file of a shipped scenario's name, or of a path."""
    if str(name) in scenario_names():
        return SCENARIO_FOLDER / f"{name}.yaml"
    path = Path(name)
    if not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise unknown_name("scenario", name, scenario_names())
    return path


def load_scenario(name: Path | str = "room", /, nodes: int | None = None, **changes: Any) -> Scenario:
    """A scenario by name or path. `changes` replace the file's values, as in `seed=3, radio={"noise": 0.1}`.

    `nodes` sets the number of nodes, beacons not counted, by growing or shrinking the first group.
    """
    top = read_yaml(scenario_path(name))
    _change(top, changes)
    scenario = _scenario(top)
    if nodes is not None:
        first, group = next(iter(scenario.groups.items()))
        others = scenario.node_count - group.count
        if not isinstance(nodes, Integral) or not max(others, 1) <= nodes <= MAX_NODES:
            raise InputError(f"nodes must be from {max(others, 1)} to {MAX_NODES} in this scenario, not {nodes}")
        _change(top, {"groups": {first: {"count": nodes - others}}})
        scenario = _scenario(top)
    _check_size(scenario)
    return scenario


def _change(section: Section, changes: Mapping[str, Any]) -> None:
    """Merge mappings key by key; an empty one clears. A changed value has no line in the file."""
    for key, value in changes.items():
        if isinstance(value, Mapping):
            old = section.get(key)
            section[key] = old.copy() if value and isinstance(old, Section) else Section(section.path, 0)
            _change(section[key], value)
        else:
            section[key], section.lines[key] = _plain(value), 0
            section.spellings[key] = str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _scenario(top: Section) -> Scenario:
    values = _settings(top, Scenario)
    beacons, groups = top.section("beacons"), top.section("groups")
    for section in (beacons, groups):
        for name in section:
            with section.at(name):
                check_id(name)
    values["beacons"] = {name: _point(beacons, name, 2, 3) for name in beacons}
    values["groups"] = {name: _group(groups.section(name)) for name in groups}
    values["radio"] = Radio(**_settings(top.section("radio"), Radio))
    values["outage"] = Outage(**_settings(top.section("outage"), Outage))
    values["walls"] = _points(top, "walls", 4)
    if "area" in top:
        values["area"] = _point(top, "area", 2)
        if min(values["area"]) <= 0:
            raise top.error("area", "area must be a positive width and depth")
    parse_nodes(top.section("nodes_file"))
    scenario = Scenario(**values, nodes_file=_plain(top.section("nodes_file")), source=_plain(top))
    if not scenario.node_count:
        raise top.error("groups", "the scenario has no nodes: give it a group with a count")
    for name, point in scenario.beacons.items():
        if len(point) != scenario.dimensions:
            raise beacons.error(name, "either every beacon has a z or none has")
    for name, group in scenario.groups.items():
        if any(group.height) and scenario.dimensions == 2:
            raise groups.error(name, f"group '{name}' is given a height, but the beacons have no z")
    return scenario


def _group(section: Section) -> Group:
    values = _settings(section, Group)
    if "height" in section:
        heights = _point(section, "height", 1, 2)
        values["height"] = min(heights), max(heights)
    if "antenna_offset" in section:
        values["antenna_offset"] = _point(section, "antenna_offset", 2)
    group = Group(**values, route=_points(section, "route", 2))
    if (group.motion == "route") != (len(set(group.route)) > 1):
        raise section.error("motion", "'motion: route' and a route of at least two points go together")
    if group.motion == "outward" and group.odometry_drift is not None:
        raise section.error("odometry_drift", "'motion: outward' has no heading, so it has no odometry")
    return group


def _settings(section: Section, kind: type) -> dict[str, Any]:
    """The section's values for those of the dataclass's fields that are single numbers or choices."""
    section.check_keys(item.name for item in fields(kind) if item.name != "source")
    return {
        item.name: section.setting(Setting(item.name, item.default, description="", **item.metadata))
        for item in fields(kind)
        if item.metadata and item.name in section
    }


def _point(section: Section, key: str, *sizes: int) -> Point:
    with section.at(key):
        return _numbers(key, section.numeric(key), sizes)


def _points(section: Section, key: str, size: int) -> tuple[Point, ...]:
    rows = [] if section.get(key) is None else section.numeric(key)
    with section.at(key):
        return tuple(_numbers(f"each entry of {key}", row, (size,)) for row in (rows if type(rows) is list else [rows]))


def _numbers(name: str, value: Any, sizes: tuple[int, ...]) -> Point:
    items = value if isinstance(value, list) else [value]
    if len(items) not in sizes or not all(type(item) in (int, float) and abs(item) < MAX_COORDINATE for item in items):
        raise InputError(f"{name} must be a list of {' or '.join(map(str, sizes))} numbers, not {value!r}")
    return tuple(map(float, items))


def _check_size(scenario: Scenario) -> None:
    nodes, radios = scenario.node_count, scenario.node_count + scenario.beacon_count
    if radios > MAX_NODES:
        raise InputError(f"the scenario has {radios} nodes and beacons; the limit is {MAX_NODES}")
    width, depth = scenario.size
    reach = scenario.radio.max_range
    in_reach = 1.0 if reach is None else min(1.0, 3.2 * reach**2 / (width * depth))
    links = {
        "all": round(radios * (radios - 1) / 2 * in_reach),
        "beacons": nodes * scenario.beacon_count,
        "nearest": nodes * scenario.neighbours,
    }[scenario.links]
    if links > MAX_LINKS:
        raise InputError(f"the scenario has about {links} links; the limit is {MAX_LINKS}: try 'links: nearest'")
    if not links and (reach is None or scenario.links != "all"):
        raise InputError("the scenario has no links: add beacons or nodes")
