"""Times trackers side by side on one simulation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads scipy's BLAS, so that one_thread can limit it)
from threadpoolctl import threadpool_limits

from mdskf_ros.core import Ranges, Tracker, TrackerConfig
from mdskf_ros.core.arrays import Floats
from mdskf_ros.sim import Frame, Simulator

_TURNS = 5


@dataclass
class Runner:
    """One tracker in a race. `prepare` and `arrange` convert its input and output, and are not timed."""

    update: Callable[[Any], Any]
    prepare: Callable[[Ranges], Any] = lambda ranges: ranges
    arrange: Callable[[Any], Floats] = lambda positions: positions
    seconds: list[float] = field(default_factory=list)
    errors: list[Floats] = field(default_factory=list)

    def run(self, frames: Iterable[Frame], scored: bool = True) -> None:
        for frame in frames:
            message = self.prepare(frame.ranges)
            start = process_time()
            result = self.update(message)
            self.seconds.append(process_time() - start)
            if scored:
                errors = np.linalg.norm(self.arrange(result) - frame.positions, axis=1)
                self.errors.append(np.where(np.isnan(errors), np.inf, errors))

    def figures(self, skipped: int) -> Figures:
        """Leaves out the first `skipped` updates."""
        milliseconds = 1e3 * np.array(self.seconds[skipped:])
        error = float(np.mean(self.errors[skipped:])) if self.errors else np.nan
        return Figures(milliseconds.mean(), np.quantile(milliseconds, 0.99) / np.median(milliseconds), error)


@dataclass(frozen=True)
class Figures:
    """`tail` is the 99th percentile of the time over the median. `error` is infinite if a node had no position."""

    milliseconds: float
    tail: float
    error: float


def one_thread() -> None:
    threadpool_limits(1)


def our_runner(simulator: Simulator, config: TrackerConfig) -> Runner:
    """The tracker from a cold start. Reading the positions is part of the update."""
    tracker = Tracker(simulator.beacons, config)

    def update(ranges: Ranges) -> tuple[Any, Floats]:
        estimate = tracker.update(ranges)
        return estimate, estimate.positions

    def arrange(result: tuple[Any, Floats]) -> Floats:
        positions = np.full((len(places), simulator.scenario.dimensions), np.nan)
        positions[[places[name] for name in result[0].ids]] = result[1]
        return positions

    places = {name: place for place, name in enumerate(simulator.node_ids)}
    return Runner(update, arrange=arrange)


def peer_runner(simulator: Simulator, name: str, *settings: Any, **options: Any) -> Runner:
    """The class `name` of benchmarks.peers, started at the truth. Its ids are turned into indices free of charge."""
    from benchmarks import peers

    ids, places = simulator.ids, {name: place for place, name in enumerate(simulator.ids)}
    first = dict(zip(simulator.node_ids, next(iter(simulator)).positions, strict=True))

    def prepare(ranges: Ranges) -> Ranges:
        own = np.array([places[name] for name in ranges.ids])
        return Ranges(ranges.time, ids, own[ranges.sources], own[ranges.targets], ranges.distances)

    peer = getattr(peers, name)(peers.Start.of(ids, simulator.beacons, first), *settings, **options)
    return Runner(peer.update, prepare)


def race(runners: Sequence[Runner], frames: Sequence[Frame], scored: bool = True) -> None:
    """The runners take turns, so that a busy spell of the machine slows them all."""
    size = -(-len(frames) // _TURNS)
    for first in range(0, len(frames), size):
        for runner in runners:
            runner.run(frames[first : first + size], scored)


def resident_megabytes(entry: str = "VmRSS") -> float:
    """This process's memory on Linux: now, or at its peak with "VmHWM"."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(float(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(entry))
