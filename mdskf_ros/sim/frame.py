"""What the simulator gives out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core import Ranges
from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.sim.fleet import FleetState


@dataclass(frozen=True, slots=True)
class Round:
    """One period: the fleet at its two ends, and the links heard, in order of time, as indices into all ids."""

    time: float
    period: float
    start: FleetState
    end: FleetState
    times: Floats
    sources: Indices
    targets: Indices
    distances: Floats
    rss: Floats | None
    first_path: Floats | None
    nlos: Mask | None

    def whole(self, ids: tuple[str, ...]) -> Frame:
        """The round as one message."""
        ranges = Ranges(self.time, ids, self.sources, self.targets, self.distances, None, self.rss, self.first_path)
        return Frame(ranges, self.nlos, self)

    def split(self, ids: tuple[str, ...]) -> Iterator[Frame]:
        """A message for each source's links at one time. Like a real radio's, it lists only its own ids."""
        changes = (np.diff(self.times, prepend=-1) != 0) | (np.diff(self.sources, prepend=-1) != 0)
        starts = np.flatnonzero(changes).tolist()
        times, sources, targets = self.times.tolist(), self.sources.tolist(), self.targets.tolist()
        zeros, counting = np.zeros(len(times), np.intp), np.arange(1, len(times) + 1)
        for start, end in zip(starts, [*starts[1:], len(times)], strict=True):
            own = (ids[sources[start]], *[ids[target] for target in targets[start:end]])
            rss, first_path, nlos = (a if a is None else a[start:end] for a in (self.rss, self.first_path, self.nlos))
            links = zeros[: end - start], counting[: end - start], self.distances[start:end]
            yield Frame(Ranges(times[start], own, *links, None, rss, first_path), nlos, self)


@dataclass(frozen=True, slots=True)
class Frame:
    """One message of ranges, which may be empty, and the truth at its time.

    `nlos` labels each range, and is None if nothing can block a link. Truth is worked out only when asked for.
    """

    ranges: Ranges
    nlos: Mask | None
    round: Round

    @property
    def time(self) -> float:
        return self.ranges.time

    @property
    def positions(self) -> Floats:
        """The antennas (n, d), in the order of the simulator's `node_ids`."""
        return self._between(self.round.start.positions, self.round.end.positions)

    @property
    def velocities(self) -> Floats:
        return (self.round.end.positions - self.round.start.positions) / self.round.period

    @property
    def poses(self) -> Floats:
        """The true x, y and heading (r, 3) of each base, in the order of the simulator's `robot_ids`."""
        return _wrapped(self._between(self.round.start.poses, self.round.end.poses))

    @property
    def odometry(self) -> Floats:
        """What each robot's wheels make of its pose (r, 3), in a frame where it started at (0, 0, 0)."""
        return _wrapped(self._between(self.round.start.odometry, self.round.end.odometry))

    @property
    def twists(self) -> Floats:
        """Each robot's forward speed and turn rate (r, 2), by its wheels."""
        start = self.round.start.odometry
        dx, dy, turns = (self.round.end.odometry - start).T
        headings = start[:, 2] + turns / 2
        return np.stack((dx * np.cos(headings) + dy * np.sin(headings), turns), axis=1) / self.round.period

    def _between(self, start: Floats, end: Floats) -> Floats:
        return start + (end - start) * ((self.time - self.round.time) / self.round.period)


def _wrapped(poses: Floats) -> Floats:
    poses[:, 2] = (poses[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return poses
