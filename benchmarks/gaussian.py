"""Recordings that follow the tracker's own model, where its covariances should be exact."""

import numpy as np

from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.recording import Recording
from mdskf_ros.offline.truth import Truth
from mdskf_ros.sim import Simulator
from mdskf_ros.sim.schedule import Schedule


def gaussian_recording(simulator: Simulator, agility: float, noise: float) -> Recording:
    """The scenario's site and links, with white acceleration and white range noise in place of its motion and radios.

    `agility` is the standard deviation of the change of velocity in one second, on each axis.
    """
    scenario, schedule = simulator.scenario, Schedule(simulator.scenario)
    random = np.random.default_rng(scenario.seed)
    beacons, positions = np.array(list(simulator.beacons.values())), next(iter(simulator)).positions
    velocities, now = np.zeros_like(positions), 0.0
    links, stamps, paths = [], [], []
    for start in np.arange(0, scenario.duration, 1 / scenario.rate):
        sources, targets, phases = schedule.links(np.concatenate((positions, beacons)))
        times = np.full(len(sources), start) if phases is None else start + phases / scenario.rate
        for time in np.unique(times):
            elapsed, now = time - now, time
            change, wobble = agility * np.sqrt(elapsed) * random.standard_normal((2, *positions.shape))
            positions = positions + elapsed * (velocities + change / 2 + wobble / np.sqrt(12))
            velocities = velocities + change
            points, due = np.concatenate((positions, beacons)), times == time
            distances = np.linalg.norm(points[sources[due]] - points[targets[due]], axis=1)
            links.append((times[due], sources[due], targets[due], random.normal(distances, noise)))
            stamps.append(time)
            paths.append(positions)
    count = len(positions)
    truth = Truth(
        simulator.node_ids, np.repeat(stamps, count), np.tile(np.arange(count), len(stamps)), np.concatenate(paths)
    )
    columns = map(np.concatenate, zip(*links, strict=True))
    return Recording(RangeTable(simulator.ids, *columns), simulator.beacons, truth)
