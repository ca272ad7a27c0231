"""A small sample of raw ranges, to be explained without the filter, which a fault may have misled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import Selection
from mdskf_ros.core.roster import Roster

MOST_BEACONS, MOST_NODES, MOST_STOPS = 8, 7, 14
APART = 0.3  # m. Ranges from one place repeat one error, and count once.
WILD = 5.0  # Times the usual range. One such value would spoil a stop's closed-form start.
OLDEST = 1.0  # s
LEAST_ERROR = 0.04  # m
FIXED, HELD, FREE = 0.02, 0.25, 100.0  # m of leeway: in a given height, with too few beacons, and with enough.
SPEED_ERROR = 0.3  # The share of a node's velocity that may be wrong.


@dataclass(frozen=True, slots=True)
class Frame:
    """The roster's newest ranges, and the filter's positions and velocities (2, d, nodes), at one moment."""

    time: float
    ranges: Floats
    times: Floats
    kinematics: Floats

    @classmethod
    def of(cls, filter: Filter, roster: Roster) -> Frame:
        state = filter.state
        return cls(filter.time, roster.pair_range.copy(), roster.pair_time.copy(), state.kinematics / state.scale)

    def kept(self, nodes: Selection, rows: Selection) -> Frame:
        """With only these nodes and rows of the present roster, whose newest it may lack."""
        nodes, rows = _first(nodes, self.kinematics.shape[2]), _first(rows, len(self.times))
        return Frame(self.time, self.ranges[rows], self.times[rows], self.kinematics[..., nodes])


@dataclass(frozen=True)
class Scope:
    """A beacon, some nodes that hear it and the other beacons that they hear, with the roster's `rows` among them.

    `pairs` (2, rows) number the `beacons` and then the `nodes`, both of which are slots.
    """

    beacons: Indices
    nodes: Indices
    rows: Indices
    pairs: Indices

    @classmethod
    def around(cls, focus: int, roster: Roster, rows: Indices) -> Scope:
        pairs, size, count = roster.pairs.take(rows, axis=1), len(roster.ids), roster.beacon_count
        to_beacons = pairs[:, (pairs[0] < count) & (pairs[1] >= count)]
        worth = np.bincount(to_beacons[1], 1 + MOST_BEACONS * (to_beacons[0] == focus), size)
        nodes = _best(worth, MOST_NODES)
        local = np.full(size, -1)
        local[nodes] = local[focus] = 0
        near = pairs[:, (local.take(pairs) == 0).any(axis=0)]
        worth = np.bincount(near.ravel(), minlength=size)[:count]
        worth[focus] += size
        beacons = _best(worth, MOST_BEACONS)
        local[np.concatenate((beacons, nodes))] = np.arange(len(beacons) + len(nodes))
        pairs = local.take(pairs)
        inside = (pairs >= 0).all(axis=0)
        return cls(beacons, nodes, rows[inside], pairs[:, inside])


@dataclass(frozen=True)
class Evidence:
    """k ranges, with their `deviations`, among the `beacons` (slots) and some stops: a node at one moment.

    `ends` (2, k) number the beacons and then the stops. `places` (stops, d) is where the filter had each stop,
    `leeway` (stops, d) is how far from there it may be, and `nodes` is its slot.
    """

    beacons: Indices
    nodes: Indices
    places: Floats
    leeway: Floats
    ends: Indices
    ranges: Floats
    deviations: Floats

    @classmethod
    def gather(cls, scope: Scope, frames: Sequence[Frame], filter: Filter) -> Evidence:
        """`frames` are the newest first."""
        count, pairs, nodes = len(scope.beacons), scope.pairs, scope.nodes - filter.state.beacon_count
        # An older frame may lack the newest rows and nodes.
        ranges = np.array([frame.ranges.take(scope.rows, mode="clip") for frame in frames])
        ages = np.array([frame.time - frame.times.take(scope.rows, mode="clip") for frame in frames])
        ages[scope.rows >= np.array([len(frame.times) for frame in frames])[:, None]] = np.inf
        motion = np.zeros((2, len(frames), count + len(nodes), filter.state.dimensions))
        motion[0, :, :count] = filter.state.beacons.T[scope.beacons]
        kinematics = [frame.kinematics.take(nodes, axis=2, mode="clip") for frame in frames]
        motion[:, :, count:] = np.array(kinematics).transpose(1, 0, 3, 2)

        touching = (pairs[:, :, None] == np.arange(motion.shape[2])).any(axis=0)
        newest = np.where(touching, ages[:, :, None], np.inf).min(axis=1, initial=np.inf)
        stops = _spread_stops(motion[0, :, count:], newest[:, count:] < OLDEST)
        numbers = np.full(newest.shape, -1)
        numbers[:, :count], numbers[stops[0], count + stops[1]] = np.arange(count), count + np.arange(stops.shape[1])
        used = (numbers[:, pairs] >= 0).all(axis=1) & (ages < OLDEST)
        used &= ranges < WILD * (np.median(ranges[0]) + 1)
        used[1:] &= pairs[1] >= count
        frame, link = used.nonzero()
        ends = pairs[:, link]

        # Each range is moved on to the time of its nodes' newest.
        places, velocities = motion[:, frame, ends]
        travel = velocities * (ages[frame, link] - newest[frame, ends])[:, :, None]
        between, travel = places[0] - places[1], travel[0] - travel[1]
        delays = filter.knowledge.delays(filter.config)[np.concatenate((scope.beacons, scope.nodes))]
        ranges = ranges[frame, link] - np.where(delays == delays, delays, 0.0)[ends].sum(axis=0)
        ranges += (between * travel).sum(axis=1) / np.sqrt((between**2).sum(axis=1) + 1e-12)
        variances = filter.noise.deviations(np.abs(ranges)) ** 2 + SPEED_ERROR**2 * (travel**2).sum(axis=1)
        where = motion[0, stops[0], count + stops[1]]
        ends, slots = numbers[frame, ends], scope.nodes[stops[1]]
        heard = np.bincount(ends[1], ends[0] < count, count + len(slots))[count:, None]
        leeway = np.where(heard > 2, FREE, HELD).repeat(where.shape[1], axis=1)
        leeway[filter.knowledge.fixed_height[slots], -1] = FIXED
        return cls(scope.beacons, slots, where, leeway, ends, ranges, np.sqrt(variances + LEAST_ERROR**2))

    def renumber(self, kept: Selection) -> None:
        """The roster has kept these slots. The stops of a node that is gone get the slot -1."""
        if not isinstance(kept, slice):
            self.nodes[:] = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.nodes]


def _first(kept: Selection, count: int) -> Selection:
    return kept if isinstance(kept, slice) else kept[:count]


def _best(worth: Floats, most: int) -> Indices:
    candidates = np.flatnonzero(worth)
    return candidates[np.argsort(-worth[candidates], kind="stable")[:most]]


def _spread_stops(places: Floats, heard: Floats) -> Indices:
    """Frames and nodes (2, stops) of `places` (frames, nodes, d): each node now, then where it was furthest off."""
    gaps = np.where(heard, np.inf, 0.0)
    chosen: list[tuple[int, int]] = []
    while len(chosen) < MOST_STOPS and gaps.size and gaps.max() > APART**2:
        frame = int(np.minimum(gaps, 1e6).sum(axis=1).argmax())
        nodes = np.flatnonzero(gaps[frame] > APART**2)
        if not len(nodes):
            gaps[frame] = 0.0
        chosen += [(frame, node) for node in nodes.tolist()]
        gaps[:, nodes] = np.minimum(gaps[:, nodes], ((places[:, nodes] - places[frame, nodes]) ** 2).sum(axis=2))
    return np.array(chosen[:MOST_STOPS], np.intp).reshape(-1, 2).T
