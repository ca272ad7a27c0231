"""tracker_node's parameters: declared from the settings, and applied while it runs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mdskf_ros.core import InputError, Tracker, TrackerConfig
from mdskf_ros.core.config import SETTINGS
from mdskf_ros.core.limits import check_id
from mdskf_ros.offline.beacons import Beacons, read_beacons
from mdskf_ros.offline.nodes_file import NodesFile, read_nodes
from mdskf_ros.ros.node_settings import NODE_SETTINGS
from mdskf_ros.ros.parameters import check_spelling, declare_setting, parse

_SETTINGS = {setting.name: setting for setting in (*NODE_SETTINGS, *SETTINGS)}


class TrackerParameters:
    """`values` holds every parameter as it is now. `tracker` and `nodes` are built from them."""

    def __init__(self, node: Node) -> None:
        # A tracker setting that is not live can still be changed: it restarts the tracker.
        self.values: dict[str, Any] = {
            name: declare_setting(node, setting, changeable=setting.live or setting in SETTINGS)
            for name, setting in _SETTINGS.items()
        }
        check_spelling(node)
        _check(self.values)
        beacons = self._read("beacons_file", read_beacons) or Beacons()
        self.nodes: NodesFile = self._read("nodes_file", read_nodes) or NodesFile()
        model = self._read("error_model_file", _read_error_model)
        self.tracker = Tracker(beacons, beacons.configure(_config(self.values)), self.nodes.priors, model)
        node.add_on_set_parameters_callback(self._change)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def _read(self, name: str, reader: Callable[[Path], Any]) -> Any:
        try:
            return reader(Path(self.values[name]).expanduser()) if self.values[name] else None
        except (InputError, OSError) as error:
            raise InputError(f"{name}: {error}") from None

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            ours = [(_SETTINGS[item.name], item.value) for item in parameters if item.name in _SETTINGS]
            values = self.values | {setting.name: _parse_change(setting, value) for setting, value in ours}
            _check(values)
            config = _config(values)
            config = replace(config, dimensions=config.dimensions or self.tracker.config.dimensions)
            if config != self.tracker.config:
                self.tracker.reconfigure(config)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values = values
        return SetParametersResult(successful=True)


def _parse_change(setting: Any, value: Any) -> Any:
    if value is None:
        raise InputError(f"{setting.name} cannot be deleted")
    return parse(setting, value)


def _config(values: dict[str, Any]) -> TrackerConfig:
    return TrackerConfig(**{setting.name: values[setting.name] for setting in SETTINGS})


def _check(values: dict[str, Any]) -> None:
    if not values["frame_id"] or values["frame_id"].startswith("/"):
        raise InputError(f"frame_id must be a frame's name with no leading slash, not '{values['frame_id']}'")
    for name in values["pose_ids"]:
        check_id(name)


def _read_error_model(path: Path) -> Any:
    from mdskf_ros.offline.model_file import read_error_model

    return read_error_model(path)
