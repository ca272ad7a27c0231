"""Decides when nodes need placing from scratch: on joining, and after a fold, a mirror or being carried off."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.arrange import Arrangement, Arranger
from mdskf_ros.core.methods.mdskf.network import Network, components
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection, dot, resized

YOUNG_FOR, WELL_HELD = 1.5, 3  # s; links an axis. Until a node has either, more links place it again.
MISFIT, SUSPECT_SHARE = 3.0, 0.15  # Deviations; the share of a node's links, where one too long counts half.
MARGIN, YOUNG_MARGIN, MOST_LEFT = 12.0, 2.0, 0.6  # The loss that a new place must save, and the share it may leave.
FIRST_WAIT, LONGEST_WAIT, MOOR_EVERY = 0.5, 16.0, 2.0
# Work is counted in links. It is earned as ranges and time go by, so that no input can stall the tracker.
JOB_WORK, MOST_WORK, WORK_PER_RANGE, WORK_PER_SECOND = 100.0, 30_000.0, 0.2, 1000.0

_FIRST = np.array([[np.inf], [0.0], [-np.inf], [FIRST_WAIT], [0.0], [0.0]])


class Placement:
    """One entry for each slot. Beacons count as placed."""

    def __init__(self, arranger: Arranger, beacon_count: int) -> None:
        self._arranger, self._beacon_count = arranger, beacon_count
        self._table = np.empty((len(_FIRST), 0))
        self._work, self._time = MOST_WORK, np.inf
        self._adrift, self._next_mooring = np.empty(0, bool), -np.inf
        self.resize(ALL, beacon_count)

    def resize(self, kept: Selection, count: int) -> None:
        self._table = resized(self._table, kept, count, _FIRST)
        self._born, self._degree, self._retry, self._wait, self._excused, self._last_misfit = self._table
        self._adrift = resized(self._adrift, kept, count, False)
        self._is_node = np.arange(count) >= self._beacon_count
        self._count_placed()

    def earn(self, time: float, ranges: int) -> bool:
        """Note that time and ranges have gone by, and say whether a job can be afforded."""
        earned = WORK_PER_RANGE * ranges + WORK_PER_SECOND * max(time - self._time, 0.0)
        self._work, self._time = min(self._work + earned, max(MOST_WORK, ranges)), time
        return self._work > 0

    def admit(self, time: float, network: Network, reweigh: Callable[[Network], Network]) -> tuple[Mask, Floats]:
        """Place new nodes, young ones whose links have grown by a quarter, and the young ones that they link to.

        Returns who moved, and all points.
        `reweigh` may judge the ranges' deviations anew from a first solution.
        """
        degrees = np.bincount(network.pairs.ravel(), minlength=network.size)
        loosely_held = (self._degree < WELL_HELD * len(network.points)) | (degrees > 2 * self._degree)
        young = self._is_node & (self._born > time - YOUNG_FOR) & loosely_held
        movers = _connected(network, young & (degrees > 1.25 * self._degree), young)
        if not movers.any():
            return movers, network.points
        points = self._run(self._arranger.together, network, movers).points
        self._born[movers] = np.minimum(self._born[movers], time)
        self._degree[movers] = degrees[movers]
        self._count_placed()
        solved = replace(network, points=points)
        network = reweigh(solved)
        if network is not solved:
            network = replace(network, points=self._run(self._arranger.together, network, movers).points)
        for _ in range(3):
            suspects = movers & _misfitting(network)
            moved, points = self._repair(time, network, suspects, movers, whole=False)
            network = replace(network, points=points)
            if not moved.any():
                break
        return movers, network.points

    def adrift(self, time: float, loose: Mask) -> Mask | None:
        """The nodes that were `loose` at the last look, if some no longer are or they are due another try."""
        before, self._adrift = self._adrift, loose & self.placed
        if np.count_nonzero(before) < 2 or (time < self._next_mooring and not (before & ~loose).any()):
            return None
        self._next_mooring = time + MOOR_EVERY
        return before

    def moor(self, time: float, network: Network, adrift: Mask) -> tuple[Mask, Floats]:
        """Place afresh each group that was `adrift` and misfits a link to the rest. Returns who moved, and all points.

        Such links can be too few to make any one node a suspect.
        """
        ends = adrift[network.pairs]
        off = np.abs(network.ranges - network.between()[1]) > 2 * MISFIT * network.deviations
        grouped = network.at_ends(ends.all(axis=0)) > 0
        movers = _connected(network, grouped & (network.at_ends(off & (ends[0] != ends[1])) > 0), adrift)
        if not movers.any():
            return movers, network.points
        result = self._run(self._arranger.together, network, movers)
        return movers & self._convincing(time, network, result, True), result.points

    def acquit(self) -> None:
        """At this look every link fitted."""
        self._last_misfit.fill(0.0)

    def suspects(self, time: float, misfit: Floats) -> Mask:
        """The nodes that fitted badly now and at the last look, unless that was looked into and has not worsened."""
        lasting = np.minimum(misfit, self._last_misfit)
        self._last_misfit[:] = misfit
        return self._is_node & (lasting > np.where(time < self._retry, self._excused, SUSPECT_SHARE))

    def rescue(self, time: float, network: Network, suspects: Mask) -> tuple[Mask, Floats]:
        """Move the suspects, and perhaps others, where they fit much better. Returns who moved, and all points."""
        first_time = self._retry[suspects].min() < time - LONGEST_WAIT
        grave = first_time or self._last_misfit[suspects].max() > 2 * SUSPECT_SHARE
        moved, points = self._repair(time, network, suspects, self._is_node & self.placed, whole=grave)
        stayed = suspects & ~moved
        self._wait[moved | (self._retry < time - LONGEST_WAIT)] = FIRST_WAIT
        self._retry[stayed], self._excused[stayed] = (
            time + self._wait[stayed],
            self._last_misfit[stayed] + SUSPECT_SHARE,
        )
        self._wait[stayed] = np.minimum(2 * self._wait[stayed], LONGEST_WAIT)
        self._last_misfit[moved] = 0.0
        return moved, points

    def _repair(self, time: float, network: Network, suspects: Mask, allowed: Mask, whole: bool) -> tuple[Mask, Floats]:
        """Try each suspect alone, then with its neighbours, then with all that it is connected to."""
        moved, tried = np.zeros(network.size, bool), suspects
        for stage in range(3 if whole else 2):
            if not suspects.any():
                break
            movers = suspects
            if stage:
                movers = (
                    network.with_neighbours(suspects) & allowed
                    if stage == 1
                    else _connected(network, suspects, allowed)
                )
                if not movers[network.pairs].all(axis=0).any() or (stage == 2 and (movers == tried).all()):
                    continue
            tried = movers
            result = self._run(self._arranger.together if stage else self._arranger.each_alone, network, movers)
            better = movers & self._convincing(time, network, result, stage > 0)
            shifts = result.points - network.points
            moved |= better & (dot(shifts, shifts) > (MISFIT * np.median(network.deviations)) ** 2)
            network = replace(network, points=np.where(better & moved, result.points, network.points))
            suspects = suspects & _misfitting(network)
        return moved, network.points

    def _convincing(self, time: float, network: Network, result: Arrangement, grouped: bool) -> Mask:
        saved = result.before - result.after
        margin = np.where(self._born > time - 2 * YOUNG_FOR, YOUNG_MARGIN, MARGIN)
        if grouped:
            # A large group saves a little on each link merely by fitting one snapshot's noise.
            sizes = np.bincount(result.groups, result.before > 0, network.size)[result.groups]
            return saved > margin + len(network.points) * np.sqrt(sizes)
        convincing = (saved > margin) & (result.after < MOST_LEFT * result.before)
        # Of two linked nodes, the fault of one explains the other's.
        rivals = network.pairs[:, convincing[network.pairs].all(axis=0)]
        convincing[np.where(saved[rivals[0]] < saved[rivals[1]], *rivals)] = False
        return convincing

    def _run(self, job: Callable[[Network, Mask, Mask], Arrangement], network: Network, movers: Mask) -> Arrangement:
        self._work -= JOB_WORK + np.count_nonzero(movers[network.pairs].any(axis=0))
        return job(network, movers, self.placed)

    def _count_placed(self) -> None:
        self.placed: Mask = ~self._is_node | np.isfinite(self._born)
        self.all_placed = bool(self.placed.all())
        self.young_until = self._born[self._is_node].max(initial=-np.inf) + YOUNG_FOR


def misfits(pairs: Indices, errors: Floats, size: int) -> Floats:
    """For each of `size` points, the share of its links whose `errors`, in deviations, are far off."""
    bad = (errors < -MISFIT) + 0.5 * (errors > MISFIT)
    ends = pairs.ravel()
    return np.bincount(ends, np.concatenate((bad, bad)), size) / np.maximum(np.bincount(ends, minlength=size), 1)


def _misfitting(network: Network) -> Mask:
    errors = (network.ranges - network.between()[1]) / network.deviations
    return misfits(network.pairs, errors, network.size) > SUSPECT_SHARE


def _connected(network: Network, seeds: Mask, allowed: Mask) -> Mask:
    labels = components(network.pairs, allowed)
    return allowed & np.isin(labels, labels[seeds])
