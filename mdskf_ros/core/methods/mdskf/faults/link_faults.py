"""Faults of single links: frozen at one value, metres long for good, or different each way round."""

import math

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.faults.evidence import Frame
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import Selection, dot, resized
from mdskf_ros.core.report import Finding
from mdskf_ros.core.roster import Roster

FROZEN_CHANCE, LEAST_TRAVEL = 1e-3, 0.15  # How unlikely a run of repeats must be, while a node moves this many metres.
MOST_HONEST_REPEATS = 10.0  # Looks. A run must also outlast those that have ended by themselves, up to this many.
LEAST_EXCESS, LONG_AFTER = 1.4, 10.0  # m, s
SPELLS = 4.0  # A link is long for good once it has outlasted those that came right again so many times.
RARE_SHARE = 0.03  # Where more links than this are long, walls are the rule and no fault.
LEAST_SKEW, SKEWED_LOOKS, BOTH_WAYS_WITHIN = 0.5, 5, 0.5  # m, looks, s
DEVIATIONS = 6.0
MOST_NAMED = 20

_SOUND, _REPEATING, _FROZEN, _BLOCKED, _SKEWED, _SKEWED_BUT_NEEDED = range(6)


class LinkFaults:
    """One entry for each row of the roster. Links that are `muted` should not be used."""

    def __init__(self, filter: Filter, roster: Roster) -> None:
        self._filter, self._roster = filter, roster
        self._first = np.zeros((4 + filter.state.dimensions, 1))
        self._first[1] = math.inf
        self._table = self._first[:, :0]
        self._longest_spell = self._honest_repeats = 0.0
        self._repeat_share, self._repeating, self._suspecting = 0.5, False, False

    def resize(self, kept: Selection) -> None:
        self._table = resized(self._table, kept, len(self._roster.pair_time), self._first)
        self._faults, self._long_since, self._repeats, self._skews = self._table[:4]
        self._vectors = self._table[4:]  # Between a link's ends, when it began to repeat.

    @property
    def muted(self) -> Mask:
        return (self._faults != _SOUND) & (self._faults != _SKEWED_BUT_NEEDED)

    def look(self, frame: Frame, last: Frame, largest_error: float) -> bool:
        """Whether `muted` has changed. `largest_error` is the most that lasts on any link."""
        count = len(last.times)
        fresh = frame.times[:count] != last.times
        repeated = fresh & (frame.ranges[:count] == last.ranges)
        heard = int(np.count_nonzero(fresh))
        repeats = int(np.count_nonzero(self._faults[:count][repeated] == _SOUND))
        self._repeat_share += 0.2 * (max(repeats - 1, 0) / max(heard - 1, 1) - self._repeat_share) * (heard > 0)
        repeating, suspecting = self._repeating or repeated.any(), self._suspecting or largest_error > LEAST_SKEW / 4
        if not repeating and not suspecting:
            return False
        before = self.muted
        if repeating:
            self._find_frozen(fresh, repeated)
        if suspecting:
            self._find_long_and_skewed(frame.time)
        return bool((before != self.muted).any())

    def block(self, rows: Indices) -> None:
        """Mute these links until they are no longer too long."""
        self._faults[rows], self._suspecting = _BLOCKED, True

    def findings(self, recent: Mask, time: float) -> list[Finding]:
        errors, roster = self._filter.errors, self._roster
        long = (
            recent
            & (self._long_since < time - LONG_AFTER - SPELLS * self._longest_spell)
            & np.isin(self._faults, (_SOUND, _BLOCKED))
        )
        long &= np.count_nonzero(recent & (self._long_since < math.inf)) <= max(RARE_SHARE * recent.sum(), 2)
        findings = []
        for row in np.flatnonzero(long | (recent & np.isin(self._faults, (_FROZEN, _SKEWED, _SKEWED_BUT_NEEDED))))[
            :MOST_NAMED
        ].tolist():
            ends = tuple(sorted(roster.ids[slot] for slot in roster.pairs[:, row]))
            if long[row] and self._fewest_links(np.array([row]), time) < self._filter.state.dimensions + 2:
                node = roster.ids[roster.pairs[1, row]]
                message = f"the ranges of '{node}' disagree by metres, and are too few to tell which is wrong"
                findings.append(Finding("suspect_links", (node,), message))
                continue
            if long[row]:
                kind, fault = "long_link", f"reads {errors.lasting[row]:.1f} m long: check its line of sight"
            elif self._faults[row] == _FROZEN:
                kind, fault = (
                    "frozen_link",
                    f"is frozen at {roster.pair_range[row]:.2f} m and ignored: check its driver",
                )
            else:
                skew = np.ptp(roster.way_range[2 * row : 2 * row + 2])
                kind, fault = "one_way_link", f"differs by {skew:.1f} m by direction: check both radios"
            findings.append(Finding(kind, ends, f"the link between '{ends[0]}' and '{ends[1]}' {fault}"))
        return findings

    def _find_frozen(self, fresh: Mask, repeated: Mask) -> None:
        """Standing nodes repeat quantised values honestly, so a link is only suspect while its ends move."""
        changed, rows = np.flatnonzero(fresh & ~repeated), np.flatnonzero(repeated)
        honest = self._repeats[changed[self._faults[changed] != _FROZEN]].max(initial=0.0)
        self._honest_repeats = max(self._honest_repeats, min(honest, MOST_HONEST_REPEATS))
        self._repeats[changed] = 0
        self._faults[changed[np.isin(self._faults[changed], (_REPEATING, _FROZEN))]] = _SOUND
        self._repeats[rows] += 1
        self._repeating = bool(self._repeats.any())
        points, (first, second) = self._filter.state.points(), self._roster.pairs[:, rows]
        vectors, repeats = points[:, first] - points[:, second], self._repeats[rows]
        self._vectors[:, rows[repeats == 1]] = vectors[:, repeats == 1]
        travel = (vectors - self._vectors[:, rows])[:2]
        margins = self._margins(rows, LEAST_TRAVEL, DEVIATIONS / 2)
        stuck = (max(self._repeat_share, 0.02) ** repeats < FROZEN_CHANCE) & (dot(travel, travel) > margins**2)
        stuck &= repeats > 1.5 * self._honest_repeats
        self._faults[rows[stuck & (self._faults[rows] != _FROZEN)]] = _REPEATING
        self._faults[rows[stuck & (np.abs(self._filter.errors.residuals[rows]) > 3 * margins)]] = _FROZEN

    def _find_long_and_skewed(self, time: float) -> None:
        errors, roster, faults = self._filter.errors, self._roster, self._faults
        excess = errors.lasting / self._margins(slice(None), LEAST_EXCESS, DEVIATIONS)
        ended = (excess < 0.6) & ~np.isnan(errors.residuals)
        self._longest_spell = max(self._longest_spell, time - self._long_since[ended].min(initial=time))
        self._long_since[ended] = math.inf
        self._long_since[(excess > 1) & (self._long_since > time)] = time
        faults[(faults == _BLOCKED) & (errors.residuals < LEAST_SKEW / 2)] = _SOUND

        apart = np.abs(roster.way_time[::2] - roster.way_time[1::2])
        skews = roster.way_range[::2] - roster.way_range[1::2]
        margins = self._margins(slice(None), LEAST_SKEW, DEVIATIONS) * np.where(faults >= _SKEWED, 0.5, 1.0)
        signs = np.where((apart < BOTH_WAYS_WITHIN) & (np.abs(skews) > margins * (1 + 2 * apart)), np.sign(skews), 0)
        self._skews[:] = signs + self._skews * (signs * self._skews > 0)
        faults[(faults >= _SKEWED) & (signs == 0)] = _SOUND
        if len(rows := np.flatnonzero(np.abs(self._skews) >= SKEWED_LOOKS)):
            # One way round is likely sound, and better than no link to a node that has none to spare.
            faults[rows] = np.where(self._fewest_links(rows, time) > 3, _SKEWED, _SKEWED_BUT_NEEDED)
        self._suspecting = bool(signs.any() or (self._long_since < math.inf).any() or (faults == _BLOCKED).any())

    def _fewest_links(self, rows: Indices, time: float) -> Floats:
        """For each row, the number of links in use at whichever of its nodes has fewer."""
        roster = self._roster
        recent = roster.pairs[:, roster.pair_time >= time - self._filter.config.lost_after]
        links = np.bincount(recent.ravel(), minlength=len(roster.ids)).astype(float)
        links[: roster.beacon_count] = np.inf
        return links[roster.pairs[:, rows]].min(axis=0)

    def _margins(self, rows: Selection, least: float, deviations: float) -> Floats:
        filter = self._filter
        return np.maximum(deviations * filter.noise.deviations(filter.errors.distances[rows]), least)
