"""The --config file: tracker settings, plain or as a ROS parameter file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from mdskf_ros.core.config import SETTINGS, TrackerConfig
from mdskf_ros.offline.section import Section
from mdskf_ros.offline.yaml_file import read_yaml

FILE_PARAMETERS = ("beacons_file", "nodes_file", "error_model_file")
# These shape only the node's output, so the command line passes over them.
NODE_PARAMETERS = ("frame_id", "pose_ids", "max_publish_rate", "density_node", "transform_tolerance", "odometry_drift")
_ROS_PARAMETERS = ("use_sim_time", "qos_overrides", "start_type_description_service")
_PARAMETERS = "ros__parameters"


@dataclass(frozen=True)
class ConfigFile:
    """`files` holds those of FILE_PARAMETERS that are given, as typed, which is how the node takes them."""

    config: TrackerConfig = field(default_factory=TrackerConfig)
    files: dict[str, Path] = field(default_factory=dict)


def read_config(path: Path | str) -> ConfigFile:
    top = read_yaml(path)
    settings = {setting.name: setting for setting in SETTINGS}
    values, files = {}, {}
    for section in tracker_sections(top):
        for name in section:
            if name.partition(".")[0] in (*NODE_PARAMETERS, *_ROS_PARAMETERS):
                continue
            if name in settings:
                values[name] = section.setting(settings[name])
            elif name not in FILE_PARAMETERS:
                raise section.unknown(name, [*settings, *FILE_PARAMETERS, *NODE_PARAMETERS])
            elif section[name]:
                files[name] = Path(section.text(name)).expanduser()
    with top.at():
        return ConfigFile(TrackerConfig(**values), files)


def tracker_sections(top: Section) -> list[Section]:
    """The whole of a plain file; of a ROS file, the parameters for every node and then those for the tracker."""
    nodes = _ros_nodes(top, "")
    if not nodes:
        return [top]
    shared = [section for name, section in nodes.items() if name.endswith("*")]
    named = [name for name in nodes if not name.endswith("*")]
    trackers = named if len(nodes) == 1 else [name for name in named if "tracker" in name.rpartition("/")[2]]
    if len(trackers) > 1 or (named and not trackers and not shared):
        raise top.error(None, f"cannot tell whose parameters to use: keep one of {', '.join(trackers or named)}")
    return shared + [nodes[name] for name in trackers]


def sections_for(top: Section, node: str) -> list[Section]:
    """The parameters that ROS gives the node of this full name. Raises if those meant for it all miss it."""
    nodes = _ros_nodes(top, "")
    found = [section for name, section in nodes.items() if re.fullmatch(_pattern(name), node)]
    meant = [name for name in nodes if name.rpartition("/")[2] in ("tracker", "tracker_node")]
    if meant and not found:
        raise top.error(None, f"ROS would not give the parameters of '{meant[0]}' to {node}: write that name, or /**")
    return found


def _pattern(name: str) -> str:
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    return "".join(wildcards.get(part, f"/{re.escape(part)}") for part in name.split("/") if part)


def _ros_nodes(section: Section, name: str) -> dict[str, Section]:
    nodes = {}
    for key, value in section.items():
        if key == _PARAMETERS:
            nodes[name] = section.section(key)
        elif key == "ros_parameters":
            raise section.unknown(key, [_PARAMETERS], "key")
        elif isinstance(value, Section):
            nodes |= _ros_nodes(value, f"{name}/{key}" if name else key)
    if nodes:
        for key, value in section.items():
            if key != _PARAMETERS and not isinstance(value, Section):
                raise section.error(key, f"'{key}' must be indented under {_PARAMETERS}")
    return nodes
