"""What range_simulator plays: a scenario or a recording, behind one interface. Imports no ROS."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mdskf_ros.core import InputError, Ranges
from mdskf_ros.core.arrays import Floats
from mdskf_ros.offline.recording import read_recording
from mdskf_ros.ros.names import name_for
from mdskf_ros.sim import Frame, Simulator, load_scenario, scenario_names
from mdskf_ros.sim.record import write_site

# The simulator's values for "as the scenario has it". A ROS parameter cannot be None.
OWN_NODES, OWN_SEED = 0, -1

_LARGEST_MATRIX = 100
_VELOCITY_SPAN = 0.1


def open_playback(scenario: str, nodes: int = OWN_NODES, seed: int = OWN_SEED) -> SimulatedPlayback | RecordedPlayback:
    """`scenario` is a shipped scenario's name, a scenario file, or the folder of a recording."""
    path = Path(scenario).expanduser()
    options = (("nodes", nodes, OWN_NODES), ("seed", seed, OWN_SEED))
    changes: dict[str, Any] = {name: value for name, value, own in options if value != own}
    # `mdskf simulate room -o room` must not turn the name into a folder.
    if scenario in scenario_names() or not path.is_dir():
        return SimulatedPlayback(Simulator(load_scenario(path, **changes)))
    if changes:
        raise InputError(f"{scenario} is a recording, so {' and '.join(changes)} cannot be set")
    return RecordedPlayback(path)


def own_tf_topic(robot: str) -> str:
    return f"{name_for(robot)}/tf"


class SimulatedPlayback:
    """`node_ids` orders a frame's truth, and `landmarks` are the points that a view should take in."""

    ends = False

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        scenario = simulator.scenario
        self.beacons, self.node_ids, self.robot_ids = simulator.beacons, simulator.node_ids, simulator.robot_ids
        self.walls: Floats = np.reshape(scenario.walls, (-1, 2, 2))
        self.landmarks = [(0.0, 0.0), scenario.size, *self.beacons.values()]
        everyone_at_once = scenario.messages == "round" and scenario.links == "all"
        self.suits_matrix = everyone_at_once and len(simulator.ids) <= _LARGEST_MATRIX

    def frames(self, duration: float = math.inf) -> Iterator[Frame | RecordedFrame]:
        return self._simulator.frames(duration)

    def tracker_files(self, folder: Path, tf_per_robot: bool = False) -> dict[str, str]:
        """Write the site's files into `folder`, and return the tracker's parameters that name them."""
        beacons, nodes = write_site(self._simulator, folder)
        if tf_per_robot:
            entries = self._simulator.nodes_file
            for robot in self.robot_ids:
                entries[robot]["tf_topic"] = own_tf_topic(robot)
            nodes.write_text(yaml.safe_dump(entries))
        return {"beacons_file": str(beacons), "nodes_file": str(nodes)}


class RecordedPlayback:
    ends = True
    suits_matrix = False
    robot_ids = ()

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        recording = read_recording(folder)
        self._ranges, self.beacons, truth = recording.ranges, recording.beacons, recording.truth
        self.walls: Floats = np.empty((0, 2, 2))
        paths = {name: truth.path(name) for name in truth.ids if name in truth} if truth else {}
        self.node_ids = tuple(name for name in paths if name not in self.beacons)
        self._paths = [(paths[name][0], np.ascontiguousarray(paths[name][1].T)) for name in self.node_ids]
        corners = [] if truth is None else [truth.positions.min(axis=0), truth.positions.max(axis=0)]
        self.landmarks = [tuple(point) for point in (*corners, *self.beacons.values())]

    def frames(self, duration: float = math.inf) -> Iterator[Frame | RecordedFrame]:
        start = None
        for ranges in self._ranges:
            start = ranges.time if start is None else start
            if ranges.time - start >= duration:
                return
            # A table's ranges list every id of the file, which a message need not carry.
            used, ends = np.unique((ranges.sources, ranges.targets), return_inverse=True)
            ranges.ids = tuple(ranges.ids[index] for index in used.tolist())
            ranges.sources, ranges.targets = ends.reshape(2, -1)
            yield RecordedFrame(ranges.time - start, ranges, self._paths)

    def tracker_files(self, folder: Path, tf_per_robot: bool = False) -> dict[str, str]:
        files = {"beacons_file": self._folder / "beacons.csv", "nodes_file": self._folder / "nodes.yaml"}
        return {name: str(path) for name, path in files.items() if path.exists()}


@dataclass(frozen=True)
class RecordedFrame:
    """Like a simulator's frame: `time` counts from the first range, and truth is worked out only when asked for."""

    time: float
    ranges: Ranges
    paths: list[tuple[Floats, Floats]]

    @property
    def positions(self) -> Floats:
        return self._at(self.ranges.time)

    @property
    def velocities(self) -> Floats:
        return (self._at(self.ranges.time + _VELOCITY_SPAN) - self.positions) / _VELOCITY_SPAN

    def _at(self, time: float) -> Floats:
        return np.array([[np.interp(time, times, axis) for axis in axes] for times, axes in self.paths])
