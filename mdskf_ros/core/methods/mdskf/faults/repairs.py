"""The beacons as the ranges show them to be, where that differs from what was typed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Kind, Story, Telling
from mdskf_ros.core.methods.mdskf.faults.verdict import LEAST_HEIGHT, LEAST_MOVE, Verdict
from mdskf_ros.core.report import Finding
from mdskf_ros.core.site import Site

MEMORY = 0.85  # The share of a repair's information that outlasts each new fit.
SAME_PLACE = 1.0  # m
MOST_SYMMETRIC = 12  # Beacons. Among more, no two swaps mirror each other.


@dataclass
class _Fix:
    """A story's value, averaged over its fits."""

    value: Floats
    information: Floats

    def refine(self, value: Floats, information: Floats) -> None:
        self.information = MEMORY * self.information + information
        self.value = self.value + np.linalg.solve(self.information, information @ (value - self.value))


class Repairs:
    """`placed` (beacons, d) is where the beacons are taken to be, and `lift` their squared height over a 2D site."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.typed, self.placed, self.lift = site.beacons.copy(), site.beacons.copy(), 0.0
        self._sources = np.arange(len(site.beacons))  # Whose line of the beacons file each beacon has taken.
        self._moves: dict[int, _Fix] = {}
        self._lift: _Fix | None = None
        self.twin: tuple[str, ...] = ()  # Beacons that, swapped instead, would give the mirror image of `typed`.

    @property
    def moved(self) -> list[int]:
        return list(self._moves)

    def followed(self, beacons: Indices) -> list[Story]:
        """The stories that would refine the repairs among these beacons."""
        return [Story(Kind.MOVED, (index,)) for index, slot in enumerate(beacons.tolist()) if slot in self._moves]

    def variances(self) -> Floats:
        """How unsure each beacon's place is, in x and y."""
        variances = np.zeros(len(self.placed))
        for slot, fix in self._moves.items():
            variances[slot] = np.trace(np.linalg.inv(fix.information)[:2, :2])
        return variances

    def adopt(self, telling: Telling, beacons: Indices) -> None:
        kind, slots = telling.story.kind, beacons[list(telling.story.beacons)].tolist()
        if kind is Kind.SWAPPED:
            self._swap(*slots)
        elif kind is Kind.MOVED:
            self._moves[slots[0]] = _Fix(telling.value, telling.information)
        elif kind is Kind.LIFTED:
            self._lift = _Fix(telling.value, telling.information)
        self._settle()

    def refine(self, verdict: Verdict) -> bool:
        """Take in a verdict that found nothing new. False if there was no repair to refine."""
        refined = False
        for telling in verdict.tellings:
            kind, slots = telling.story.kind, verdict.evidence.beacons[list(telling.story.beacons)].tolist()
            fix = self._lift if kind is Kind.LIFTED else self._moves.get(slots[0]) if kind is Kind.MOVED else None
            if fix:
                fix.refine(telling.value, telling.information)
                refined = True
        if refined:
            self._settle()
        return refined

    def findings(self) -> list[Finding]:
        ids, findings = self._site.beacon_ids, []
        for slot in np.flatnonzero(self._sources != np.arange(len(ids))).tolist():
            other = int(self._sources[slot])
            names = ids[slot], ids[other]
            if self._sources[other] != slot:
                fault = f"beacon '{names[0]}' has the place given for '{names[1]}'"
            elif slot < other and self.twin:
                options = f"{describe(Kind.SWAPPED, names)}, or {describe(Kind.SWAPPED, self.twin)}"
                findings.append(suspect_beacons({*names, *self.twin}, options))
                continue
            elif slot < other:
                fault = describe(Kind.SWAPPED, names)
            else:
                continue
            findings.append(
                Finding("swapped_beacons", names, f"{fault}, which is allowed for: correct the beacons file")
            )
        for slot, fix in self._moves.items():
            place = ", ".join(f"{value:.2f}" for value in self.placed[slot] + self._site.origin)
            message = (
                f"beacon '{ids[slot]}' seems to be {np.linalg.norm(fix.value):.1f} m from its given place, "
                f"at about ({place}), and is used there: put it back or correct the beacons file"
            )
            findings.append(Finding("moved_beacon", (ids[slot],), message))
        if self._lift:
            message = (
                f"the beacons seem to be about {math.sqrt(self.lift):.1f} m above the nodes, which is allowed for: "
                "add a z column to the beacons file"
            )
            findings.append(Finding("beacon_height", (), message))
        return findings

    def _swap(self, first: int, second: int) -> None:
        for array in (self._sources, self.typed):
            array[[first, second]] = array[[second, first]]
        taken = {first: self._moves.pop(second, None), second: self._moves.pop(first, None)}
        self._moves |= {slot: fix for slot, fix in taken.items() if fix}
        self.twin = self._find_twin()

    def _find_twin(self) -> tuple[str, ...]:
        given, changed = self._site.beacons, np.flatnonzero(self._sources != np.arange(len(self.typed)))
        if len(changed) != 2 or len(given) > MOST_SYMMETRIC:
            return ()
        own = Story(Kind.SWAPPED, tuple(changed.tolist()))
        others = [Story(Kind.SWAPPED, pair) for pair in combinations(range(len(given)), 2) if pair != own.beacons]
        unlikeness = Belief(given, given, 0.0, np.zeros(2), np.ones(2)).unlikeness(own, others)
        twins = [story.beacons for story, gap in zip(others, unlikeness, strict=True) if gap < LEAST_MOVE / 2]
        return tuple(self._site.beacon_ids[slot] for slot in twins[0]) if twins else ()

    def _settle(self) -> None:
        """Drop the repairs that have shrunk to nothing, and see two beacons that have each other's place as swapped."""
        for slot, fix in list(self._moves.items()):
            if slot in self._moves:
                other = int(np.linalg.norm(self.typed - (self.typed[slot] + fix.value), axis=1).argmin())
                if (
                    other != slot
                    and other in self._moves
                    and self._has_place_of(slot, other)
                    and self._has_place_of(other, slot)
                ):
                    del self._moves[slot], self._moves[other]
                    self._swap(slot, other)
                elif np.linalg.norm(fix.value) < LEAST_MOVE / 2:
                    del self._moves[slot]
        if self._lift and self._lift.value[0] < LEAST_HEIGHT**2 / 2:
            self._lift = None
        self.placed, self.lift = self.typed.copy(), float(self._lift.value[0]) if self._lift else 0.0
        for slot, fix in self._moves.items():
            self.placed[slot] += fix.value

    def _has_place_of(self, slot: int, other: int) -> bool:
        return bool(np.linalg.norm(self.typed[slot] + self._moves[slot].value - self.typed[other]) < SAME_PLACE)


def suspect_beacons(names: set[str], options: str) -> Finding:
    message = f"the ranges do not fit the beacons, and cannot tell which is at fault: {options}"
    return Finding("suspect_beacons", tuple(sorted(names)), message)


def describe(kind: Kind, names: Sequence[str]) -> str:
    if kind is Kind.SWAPPED:
        return f"beacons '{names[0]}' and '{names[1]}' have each other's place"
    if kind is Kind.LONG:
        return f"the ranges to '{names[0]}' read long"
    return f"beacon '{names[0]}' is out of place" if names else "the beacons are higher than the nodes"
