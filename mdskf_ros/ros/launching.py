"""What the launch files share. The only module that imports launch."""

import atexit
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import PackageNotFoundError, get_package_prefix, get_package_share_path
from launch.action import Action
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from mdskf_ros.core.config import METHODS
from mdskf_ros.core.errors import InputError, unknown_name
from mdskf_ros.offline.config_file import sections_for
from mdskf_ros.offline.yaml_file import read_yaml
from mdskf_ros.ros.layout import aimed_layout
from mdskf_ros.ros.parameter_file import write_parameters

# Each argument's default and description. An empty one leaves its parameter to params_file, or at its default.
Arguments = Mapping[str, tuple[str, str]]

_TRACKER_PARAMETERS: Arguments = {
    "method": ("", f"The estimator: {', '.join(METHODS)}. By default mdskf."),
    "error_model_file": ("", "An error model from mdskf calibrate."),
    "density_node": ("", "The node whose probability method grid draws as a heat map."),
    "frame_id": ("", "The frame of the beacons' coordinates. By default map."),
}
_COMMON: Arguments = {
    **_TRACKER_PARAMETERS,
    "params_file": ("", "A ROS parameter file for the tracker. The other arguments override it."),
    "namespace": ("", "The namespace of every node and topic."),
    "rviz_config": ("", "An RViz layout. By default the shipped one, aimed at the beacons."),
}


def describe(launch_file: str, own: Arguments, actions: Callable[["Launch"], list[Action]]) -> LaunchDescription:
    """A description that declares the common arguments and its `own`, and then runs `actions`."""
    arguments = {**own, **_COMMON}

    def start(context: LaunchContext) -> list[Action]:
        # launch ignores a misspelled argument. Those of a file that includes this one are not ours to judge.
        if any(Path(word).name == Path(launch_file).name for word in sys.argv):
            for name in (word.partition(":=")[0] for word in context.argv):
                if name not in arguments:
                    raise unknown_name("argument", name, arguments)
        values = context.launch_configurations
        namespace = prefix_namespace(values.get("ros_namespace"), values["namespace"] or None)
        tracker = make_namespace_absolute(prefix_namespace(namespace, "tracker_node"))
        return actions(Launch({name: values[name] for name in arguments}, tracker))

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


class Launch:
    """One launch's arguments, a folder for its files, and the nodes that it can start."""

    def __init__(self, values: dict[str, str], tracker_name: str) -> None:
        self.values = values
        file = self.file("params_file")
        self._sections = sections_for(read_yaml(file), tracker_name) if file else []
        self.folder = Path(tempfile.mkdtemp(prefix="mdskf_ros-"))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)

    def given(self, *names: str, kind: Callable[[str], Any] = str) -> dict[str, Any]:
        """Those of the arguments that are not empty, as parameters."""
        parameters = {}
        for name in filter(self.values.get, names):
            try:
                parameters[name] = kind(self.values[name])
            except (KeyError, ValueError):
                raise InputError(f"{name} must be {_KINDS[kind]}, not '{self.values[name]}'") from None
        return parameters

    def is_on(self, name: str) -> bool:
        return self.given(name, kind=flag).get(name, False)

    def setting(self, name: str) -> str:
        """One of the tracker's text parameters, from the arguments or else params_file. Empty if in neither."""
        in_file = (section.text(name) for section in reversed(self._sections) if section.get(name))
        return self.values[name] or next(in_file, "")

    @property
    def frame_id(self) -> str:
        return self.setting("frame_id") or "map"

    def file(self, name: str) -> Path | None:
        """launch_ros would pass over a missing file with a warning."""
        path = Path(self.values[name]).expanduser() if self.values[name] else None
        if path and not path.is_file():
            raise InputError(f"{name}: there is no file {path}")
        return path

    def node(self, executable: str, parameters: Mapping[str, Any], *files: Path, ends_launch: bool = True) -> Node:
        """One of our nodes. If it fails, so does the launch."""

        def on_exit(event: Any, context: LaunchContext) -> Action | None:
            if context.is_shutdown:
                return None
            if event.returncode:
                raise RuntimeError(f"{executable} stopped with exit code {event.returncode}")
            return Shutdown(reason=f"{executable} has finished") if ends_launch else None

        own = [write_parameters(self.folder / f"{executable}.yaml", parameters)] if parameters else []
        return self._start("mdskf_ros", executable, parameters=[*files, *own], output="screen", on_exit=on_exit)

    def tracker(self, parameters: Mapping[str, Any]) -> Node:
        files = filter(None, [self.file("params_file")])
        return self.node("tracker_node", {**parameters, **self.given(*_TRACKER_PARAMETERS)}, *files)

    def rviz(self, site: Sequence[Sequence[float]], show_tf: bool, use_sim_time: bool = False) -> list[Action]:
        """RViz if it is asked for, looking at the points of the `site`."""
        if not self.is_on("rviz"):
            return []
        try:
            get_package_prefix("rviz2")
        except PackageNotFoundError:
            get_logger("launch.user").warning("rviz2 is not installed, so there is no window")
            return []
        layout = self.file("rviz_config")
        if layout is None:
            shipped = get_package_share_path("mdskf_ros") / "resource/mdskf.rviz"
            layout = self.folder / shipped.name
            layout.write_text(yaml.safe_dump(aimed_layout(shipped, site, self.frame_id, show_tf)))
        parameters = [{"use_sim_time": use_sim_time}]
        return [self._start("rviz2", "rviz2", arguments=["-d", str(layout)], parameters=parameters)]

    def _start(self, package: str, executable: str, **options: Any) -> Node:
        return Node(package=package, executable=executable, namespace=self.values["namespace"] or None, **options)


def flag(text: str) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[text.lower()]


_KINDS: dict[Any, str] = {flag: "true or false", int: "a whole number", float: "a number"}
