"""The simulator: a scenario in, ranges and truth out."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.limits import check_id
from mdskf_ros.offline.beacons import Beacons
from mdskf_ros.sim.channel import Channel
from mdskf_ros.sim.fleet import Fleet, FleetState
from mdskf_ros.sim.frame import Frame, Round
from mdskf_ros.sim.scenario import Scenario
from mdskf_ros.sim.schedule import Schedule

_PLACING, _MOVING, _RANGING = range(3)
_TIME_DIGITS = 9


class Simulator:
    """Iterating gives frames for ever, from time 0, and the same ones every time.

    `node_ids` are the nodes to be tracked, group by group.
    `robot_ids` are those with odometry, and `ids` is the nodes followed by the beacons.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._members = {name: _numbered(name, group.count) for name, group in scenario.groups.items()}
        self.node_ids = tuple(node for nodes in self._members.values() for node in nodes)
        wheeled = [name for name, group in scenario.groups.items() if group.odometry_drift is not None]
        self.robot_ids = tuple(node for name in wheeled for node in self._members[name])
        beacons = [
            *scenario.beacons.items(),
            *zip(_numbered("B", scenario.scattered_count), self._scatter(), strict=True),
        ]
        self.beacons = Beacons(beacons, scenario.dimensions)
        self.ids = (*self.node_ids, *(name for name, _ in beacons))
        self._check_ids()

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def frames(self, duration: float = math.inf) -> Iterator[Frame]:
        """The frames of the rounds that start before `duration`."""
        for cycle in self.rounds(duration):
            if self.scenario.messages == "round" or not len(cycle.times):
                yield cycle.whole(self.ids)
            else:
                yield from cycle.split(self.ids)

    def rounds(self, duration: float = math.inf) -> Iterator[Round]:
        """The same ranges as `frames`, a whole round at a time."""
        fleet = Fleet(self.scenario, self._seed(_MOVING))
        channel, schedule = self._channel(), Schedule(self.scenario)
        beacons = np.array(list(self.beacons.values())).reshape(-1, self.scenario.dimensions)
        end = fleet.state()
        for number in count():
            time = round(number / self.scenario.rate, _TIME_DIGITS)
            if time >= duration:
                return
            fleet.step()
            start, end = end, fleet.state()
            yield self._round(time, start, end, beacons, schedule, channel)

    @property
    def antenna_delays(self) -> dict[str, float]:
        """What each radio truly adds to its ranges."""
        return dict(zip(self.ids, self._channel().delays.tolist(), strict=True))

    @property
    def nodes_file(self) -> dict[str, Any]:
        """What the tracker's nodes file should hold: the robots' wiring, and the scenario's own `nodes_file`."""
        entries: dict[str, Any] = {}
        for name, group in self.scenario.groups.items():
            for node in self._members[name] if group.odometry_drift is not None else ():
                entries[node] = {
                    "pose_topic": f"{node}/pose",
                    "odometry_topic": f"{node}/odom",
                    "antenna_offset": [*group.antenna_offset, group.height[0]],
                    "publish_map_to_odom": True,
                }
        return entries | {node: entries.get(node, {}) | (own or {}) for node, own in self.scenario.nodes_file.items()}

    def _round(
        self, time: float, start: FleetState, end: FleetState, beacons: Floats, schedule: Schedule, channel: Channel
    ) -> Round:
        period, positions = 1 / self.scenario.rate, np.concatenate((start.positions, beacons))
        sources, targets, phases = schedule.links(positions)
        ends = [positions.take(sources, axis=0), positions.take(targets, axis=0)]
        times = np.full(len(sources), time)
        if phases is not None:
            times = np.round(times + phases * period, _TIME_DIGITS)
            steps = np.concatenate((end.positions, beacons)) - positions
            ends[0] += steps.take(sources, axis=0) * phases[:, None]
            ends[1] += steps.take(targets, axis=0) * phases[:, None]
        readings = channel.measure(sources, targets, *ends)
        heard = readings.heard
        if self.scenario.outage.length:
            heard &= ~self.scenario.outage.covers(times)
        columns = (times, sources, targets, readings.distances, readings.rss, readings.first_path, readings.nlos)
        kept: list[Any] = [None if column is None else column[heard] for column in columns]
        return Round(time, period, start, end, *kept)

    def _seed(self, purpose: int) -> np.random.SeedSequence:
        """Each purpose has its own stream, so that changing the radios leaves the paths as they were."""
        return np.random.SeedSequence((self.scenario.seed, purpose))

    def _channel(self) -> Channel:
        return Channel(self.scenario, np.random.default_rng(self._seed(_RANGING)))

    def _scatter(self) -> Floats:
        scenario = self.scenario
        ceiling = max(group.height[1] for group in scenario.groups.values())
        corner = np.array((*scenario.size, ceiling))[: scenario.dimensions]
        shares = np.random.default_rng(self._seed(_PLACING)).random((scenario.scattered_count, len(corner)))
        return np.round(shares * corner, 3)

    def _check_ids(self) -> None:
        seen = set()
        for name in self.ids:
            check_id(name)
            if name in seen:
                raise InputError(f"the scenario has two radios named '{name}': rename a group or a beacon")
            seen.add(name)


def _numbered(prefix: str, total: int) -> list[str]:
    """Numbers are padded with zeros, so that sorting the ids keeps their order."""
    digits = len(str(total))
    return [f"{prefix}{number:0{digits}}" for number in range(1, total + 1)]
