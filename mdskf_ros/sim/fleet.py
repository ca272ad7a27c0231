"""Every group's nodes, moved together."""

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.sim.motion import MOTIONS
from mdskf_ros.sim.odometry import Odometer
from mdskf_ros.sim.scenario import Scenario


@dataclass(frozen=True, slots=True)
class FleetState:
    """`positions` (n, d) of every antenna; true `poses` and `odometry` (r, 3) of the robots that have odometry."""

    positions: Floats
    poses: Floats
    odometry: Floats


class Fleet:
    def __init__(self, scenario: Scenario, seed: np.random.SeedSequence) -> None:
        self._shape = scenario.node_count, scenario.dimensions
        self._groups = []
        for group, group_seed in zip(scenario.groups.values(), seed.spawn(len(scenario.groups)), strict=True):
            moving, slipping = map(np.random.default_rng, group_seed.spawn(2))
            motion = MOTIONS[group.motion](group, scenario.size, 1 / scenario.rate, moving)
            drift = group.odometry_drift
            self._groups.append((motion, None if drift is None else Odometer(group.count, drift, slipping)))

    def step(self) -> None:
        for motion, odometer in self._groups:
            places, headings = motion.places, motion.headings
            motion.step()
            if odometer:
                odometer.step(np.abs(motion.places - places), motion.headings - headings)

    def state(self) -> FleetState:
        positions, start = np.empty(self._shape), 0
        poses = odometry = np.empty((0, 3))
        for motion, odometer in self._groups:
            antennas, rows = motion.places, positions[start : start + motion.group.count]
            if offset := complex(*motion.group.antenna_offset):
                antennas = antennas + offset * np.exp(1j * motion.headings)
            rows[:, 0], rows[:, 1], rows[:, 2:] = antennas.real, antennas.imag, motion.heights[:, None]
            start += len(rows)
            if odometer:
                poses = np.concatenate((poses, _poses(motion.places, motion.headings)))
                odometry = np.concatenate((odometry, _poses(odometer.places, odometer.headings)))
        return FleetState(positions, poses, odometry)


def _poses(places: Floats, headings: Floats) -> Floats:
    return np.array((places.real, places.imag, headings)).T
