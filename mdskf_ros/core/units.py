"""Notices ranges in centimetres or millimetres, from how they fit the beacons."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.roster import Roster

METRES = "metres"
_PER_METRE = {"centimetres": 100.0, "millimetres": 1000.0}
_FAR = 15.0  # Ranges this many times the span of their beacons may be in another unit.
_YOUTH, _EARLY_LOOKS = 3.0, 20  # At first every suspect message is looked at, and later one each _INTERVAL.
_INTERVAL = 1.0
_RECENT = 10.0
_MOST_VOTERS, _MOST_BEACONS = 5, 12


class UnitCheck:
    """A message with no range beyond `gate` needs no look. `doubtful` says that positions must be held back."""

    def __init__(self, beacons: Floats, roster: Roster) -> None:
        self._beacons, self._roster = beacons, roster
        self.gate = self._usual_gate = 10 * _spacing(beacons)
        self.doubtful = False
        self.unit = METRES
        self._last_vote: str | None = None
        self._looks, self._next_look = 0, -math.inf

    @property
    def refused(self) -> bool:
        return self.unit != METRES

    def look(self, now: float, age: float) -> None:
        """Judge the roster's newest ranges, `age` seconds after the first."""
        young = age < _YOUTH and self._looks < _EARLY_LOOKS
        if not young and not self.doubtful and now < self._next_look:
            return
        vote = self._vote(now, strict=young or self.refused, patient=age < _INTERVAL)
        # Ranges that were in metres do not change unit over one burst of nonsense.
        if vote and (young or self.doubtful or vote == self._last_vote):
            self.unit = vote
        self.doubtful = self.refused or (young and not vote and not self._last_vote and age < _INTERVAL)
        self.gate = 0.0 if self.doubtful else self._usual_gate
        self._last_vote, self._looks, self._next_look = vote, self._looks + 1, now + _INTERVAL

    def complaint(self) -> str:
        return (
            f"the ranges seem to be in {self.unit}, as they are about {_PER_METRE[self.unit]:g} times too long "
            "for the beacons: give both in metres"
        )

    def _vote(self, now: float, strict: bool, patient: bool) -> str | None:
        """The unit that most witnesses name: the beacons together, and each of a few nodes.

        If `patient`, a lone node names no other unit until it has heard enough beacons to tell which.
        """
        roster = self._roster
        rows = np.flatnonzero((roster.pairs[0] < roster.beacon_count) & (roster.pair_time >= now - _RECENT))
        (beacons, others), ranges = roster.pairs[:, rows], roster.pair_range[rows]
        among = others < roster.beacon_count
        votes = [_unit_of_known(self._beacons[beacons[among]] - self._beacons[others[among]], ranges[among])]
        counts = np.bincount(others[~among])
        enough = min(len(self._beacons), self._beacons.shape[1] + 1) if patient and (counts > 1).sum() < 3 else 2
        for node in np.argsort(-counts, kind="stable")[:_MOST_VOTERS]:
            own = np.flatnonzero(others == node)[:_MOST_BEACONS]
            if counts[node] > 1:
                vote = _unit_of_node(self._beacons[beacons[own]], ranges[own], strict)
                votes.append(vote if vote == METRES or counts[node] >= enough else None)
        tally = Counter(filter(None, votes))
        in_metres = tally.pop(METRES, 0)
        if tally.total() > in_metres:
            return votes[0] if votes[0] in tally else tally.most_common(1)[0][0]
        return METRES if in_metres else None


def _spacing(beacons: Floats) -> float:
    """The usual distance from a beacon to its nearest neighbour."""
    gaps = np.linalg.norm(beacons[:: len(beacons) // 16 + 1, None] - beacons, axis=2)
    return float(np.median(np.where(gaps > 0, gaps, np.inf).min(axis=1))) if len(beacons) else math.inf


def _unit_of_known(baselines: Floats, ranges: Floats) -> str | None:
    lengths = np.linalg.norm(baselines, axis=1)
    ratios = np.sort(ranges[lengths > 0] / lengths[lengths > 0])
    if not len(ratios):
        return None
    ratio = ratios[(len(ratios) - 1) // 2]
    if ratio < _FAR:
        return METRES
    return next((unit for unit, count in _PER_METRE.items() if 0.6 < ratio / count < 1.7), None)


def _unit_of_node(beacons: Floats, ranges: Floats, strict: bool) -> str | None:
    """Metres, unless no place has these ranges in metres and some place has them in another unit."""
    gaps = np.linalg.norm(beacons[:, None] - beacons, axis=2)
    span, ranked = gaps.max(), np.sort(ranges)
    typical = ranked[(len(ranked) - 1) // 2]
    if typical < _FAR * span:
        return METRES if len(ranked) > 2 or ranked[-1] < _FAR * span else None
    if not span:
        return None
    centred = beacons - beacons.mean(axis=0)
    # In metres, two ranges differ by no more than the gap between their beacons.
    impossible = np.abs(ranges[:, None] - ranges) > gaps + span
    if np.count_nonzero(impossible) < len(ranges) * (len(ranges) - 1) / 2:
        if len(ranges) == 2:
            return None
        if not strict or _misfit_from_afar(centred, ranges) < 0.1 * span:
            return METRES
    misfits = {unit: _misfit(centred, ranges / count, span) * count / typical for unit, count in _PER_METRE.items()}
    # Of two units that fit, the likelier puts the node nearer to the beacons.
    unit = min(misfits, key=lambda unit: misfits[unit] + 0.01 * abs(math.log(typical / _PER_METRE[unit] / span)))
    return unit if misfits[unit] < 0.35 else None


def _misfit_from_afar(beacons: Floats, ranges: Floats) -> float:
    """Seen from far off and not straight above, ranges fall along one direction by about a metre each metre."""
    excess = ranges - ranges.mean()
    slope = np.linalg.lstsq(beacons, excess, rcond=0.1)[0]
    steepness = float(np.linalg.norm(slope))
    if np.linalg.matrix_rank(beacons[:, :2], 0.1 * np.linalg.norm(beacons, 2)) == 2:
        if steepness < 0.5:
            return math.inf
        slope /= max(steepness, 1.0)
    return float(np.std(beacons @ slope - excess))


def _misfit(beacons: Floats, ranges: Floats, span: float) -> float:
    """The RMS residual at the linear least-squares position, which may be up to `span` off the beacons' plane."""
    sides = (beacons**2).sum(axis=1) - ranges**2
    place = np.linalg.lstsq(2 * beacons, sides - sides.mean(), rcond=0.05)[0]
    squares = ((beacons - place) ** 2).sum(axis=1)
    lift = np.clip(np.mean(ranges**2 - squares), 0, span**2)
    return float(np.sqrt(np.mean((np.sqrt(squares + lift) - ranges) ** 2)))
