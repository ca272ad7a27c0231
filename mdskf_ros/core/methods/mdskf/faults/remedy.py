"""Acts on a verdict: repairs a fault that is singled out, and owns up to one that is not."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.faults.link_faults import LinkFaults
from mdskf_ros.core.methods.mdskf.faults.repairs import Repairs, describe, suspect_beacons
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Kind, Telling
from mdskf_ros.core.methods.mdskf.faults.verdict import Verdict, gross_misfit
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stacks import Selection, resized
from mdskf_ros.core.methods.mdskf.state import OFFSET, STRETCH
from mdskf_ros.core.report import Finding
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

MUTED = 1e4  # m² of distrust.
OFFSET_SCALE, OFFSET_PER_NOISE, STRETCH_SCALE = 0.25, 4.0, 0.01
MISLED, ELSEWHERE = (
    2.5,
    5.0,
)  # In range errors: how far a filter's node is from a story's, and one story's from another's.
ENOUGH_WITNESSES = 3  # Fewer radios than this could all be behind one passing obstacle.
PASSING = 6.0  # s. For so long, an obstacle is a likelier cause than a beacon that fits as well.
GROSS_AFTER, GROSS_FADES = 1.5, 10.0  # s that a gross misfit must last, and must then be gone.
HUNCH = 0.1  # m². The most that a fault which is not proven adds to a variance; more would make nodes ambiguous.
MOST_OPTIONS = 4
MOST_RESTARTED = 300  # Nodes. A larger network is held in place by its other beacons.


class Remedy:
    """`doubted` is a variance for each node to add to its position's, and for stories that cannot be told apart."""

    def __init__(self, site: Site, filter: Filter, roster: Roster, links: LinkFaults, start_afresh: Callable[[], None]):
        self._filter, self._roster, self._links, self._start_afresh = filter, roster, links, start_afresh
        self.repairs = Repairs(site)
        self.doubt: Finding | None = None
        self.doubted: Floats = np.zeros(0)
        self._since = self._misfit_since = math.inf
        self.awaited: int | None = None  # The beacon at the centre of a convincing story that has yet to last.
        self._last_misfit = -math.inf, 0.0
        self._misfit: Finding | None = None
        self._suspects: set[tuple[Kind, tuple[str, ...]]] = set()

    @property
    def at_fault(self) -> bool:
        return bool(self.unresolved or self.repairs.moved or self.repairs.lift)

    @property
    def suspicious(self) -> bool:
        return bool(self._suspects) or self._misfit_since < math.inf

    def resize(self, slots: Selection) -> None:
        roster = self._roster
        nodes = slots if isinstance(slots, slice) else slots[roster.beacon_count :]
        self.doubted = resized(self.doubted, nodes, len(roster.sorted_ids), 0.0)
        if self.repairs.moved:
            self.distrust()

    @property
    def misfit_pending(self) -> bool:
        return self._misfit_since < math.inf and not self.unresolved

    @property
    def unresolved(self) -> Finding | None:
        return self.doubt or self._misfit

    def findings(self) -> list[Finding]:
        return self.repairs.findings() + ([self.unresolved] if self.unresolved else [])

    def belief(self, beacons: Indices) -> Belief:
        config, repairs = self._filter.config, self.repairs
        pins = np.array((config.range_offset, config.range_scale), float) - (0, 1)
        scales = OFFSET_SCALE + OFFSET_PER_NOISE * self._filter.noise.typical, STRETCH_SCALE
        priors = np.nan_to_num(pins), np.where(np.isnan(pins), scales, 1e-6)
        return Belief(repairs.typed[beacons], repairs.placed[beacons], repairs.lift, *priors)

    def act(self, verdict: Verdict) -> bool:
        """Whether there is news, so that the next inquiry should come soon."""
        misfit, time = gross_misfit(verdict), self._filter.time
        if misfit:
            self._misfit_since, self._last_misfit = min(self._misfit_since, time), (time, misfit)
        elif time > self._last_misfit[0] + GROSS_FADES * bool(self._misfit):
            self._misfit_since = math.inf
        news, self._misfit = self._weigh(verdict), None
        if time > self._misfit_since + GROSS_AFTER and not self.doubt:
            self._own_up(verdict, self._last_misfit[1] ** 2, named=False)
            names = sorted(self._roster.ids[slot] for slot in verdict.evidence.beacons)
            message = f"the ranges cannot fit beacons {', '.join(names)}: check their ids, and that all is in metres"
            self._misfit = Finding("beacons_do_not_fit", tuple(names), message)
        if self.repairs.twin:
            self.doubted[:] = self._mirror_variance()
        return news

    def _weigh(self, verdict: Verdict) -> bool:
        suspects, time = verdict.suspects, self._filter.time
        stories = {(each.story.kind, self._names(each, verdict)) for each in suspects}
        again, self._suspects = bool(stories & self._suspects), stories
        self._since, self.awaited = self._since if again else time, None
        if not verdict.convincing:
            if not (again and self.doubt):
                self._own_up(verdict, min(_variance(verdict), HUNCH) if again else 0.0, named=False)
            if self.repairs.refine(verdict):
                self._apply()
            return False
        blocked = [each for each in suspects if each.story.kind is Kind.LONG]
        best = (blocked or suspects)[0]
        rivals = [each for each in suspects if _distance(each.places, best.places) > ELSEWHERE * verdict.error]
        open_question = bool(rivals) or not verdict.checked
        misled = _distance(best.places, verdict.evidence.places) > MISLED * verdict.error
        if blocked and (time < self._since + PASSING if open_question else not misled):
            self._own_up(verdict, min(_variance(verdict), HUNCH) * open_question, named=False)
            return False
        if time < self._since + verdict.patience and not self.doubt:
            self.awaited = int(verdict.evidence.beacons[0])
            self._own_up(verdict, min(_variance(verdict), HUNCH), named=False)
            return False
        if not again and (blocked or self._witnesses(best, verdict) < ENOUGH_WITNESSES):
            return True
        if open_question or (not blocked and len({each.story.beacons for each in suspects}) > 1):
            mirrored = best.story.kind is Kind.SWAPPED
            self._own_up(verdict, max(_variance(verdict), self._mirror_variance() * mirrored), named=True)
            return False
        self._own_up(verdict, 0.0, named=False)
        self._repair(best, verdict, misled)
        return True

    def distrust(self) -> None:
        """Tell the filter of the muted links, and of how unsure the moved beacons are."""
        errors, roster = self._filter.errors, self._roster
        variances = resized(self.repairs.variances(), slice(None), len(roster.ids), 0.0)
        errors.muted[:] = self._links.muted
        errors.distrust[:] = np.where(errors.muted, MUTED, variances.take(roster.pairs).sum(axis=0))
        errors.refresh()

    def _repair(self, telling: Telling, verdict: Verdict, misled: bool) -> None:
        filter, evidence, pairs = self._filter, verdict.evidence, self._roster.pairs
        slots = evidence.beacons[list(telling.story.beacons)]
        if telling.story.kind is Kind.LONG:
            self._links.block(np.flatnonzero((pairs[0] == slots[0]) & np.isin(pairs[1], evidence.nodes)))
        self.repairs.adopt(telling, evidence.beacons)
        self._suspects, self._misfit_since = set(), math.inf
        self._apply()
        filter.errors.forget(np.flatnonzero(np.isin(pairs, slots).any(axis=0)))
        vector = filter.state.vector
        bias = vector[OFFSET] - telling.biases[0] + (vector[STRETCH] - telling.biases[1]) * np.median(evidence.ranges)
        if (misled or abs(bias) > verdict.error) and filter.state.node_count <= MOST_RESTARTED:
            filter.relearn(*telling.biases)
            self._start_afresh()

    def _apply(self) -> None:
        self._filter.move_beacons(self.repairs.placed, self.repairs.lift)
        self.distrust()

    def _own_up(self, verdict: Verdict, variance: float, named: bool) -> None:
        """In a large network, only the nodes that hear the evidence's beacons are in doubt."""
        roster, beacons = self._roster, verdict.evidence.beacons
        self.doubt, self.doubted[:] = self._finding(verdict) if named else None, 0.0
        if variance:
            near = np.full(len(roster.ids), len(beacons) == roster.beacon_count or len(roster.ids) <= MOST_RESTARTED)
            near[roster.pairs[1, np.isin(roster.pairs[0], beacons)]] = True
            self.doubted[near[roster.beacon_count :]] = variance

    def _finding(self, verdict: Verdict) -> Finding:
        stories = [(each.story.kind, self._names(each, verdict)) for each in verdict.suspects]
        names = {name for _, names in stories for name in names}
        options = ", or ".join(describe(*story) for story in stories[:MOST_OPTIONS])
        if not verdict.checked:
            names = {self._roster.ids[slot] for slot in verdict.evidence.beacons}
            options = f"one of {', '.join(sorted(names))} is out of place or blocked"
        return suspect_beacons(names, options)

    def _mirror_variance(self) -> float:
        """A node's mirror image may be anywhere among the beacons."""
        return float(self.repairs.typed[:, :2].var(axis=0).sum())

    def _names(self, telling: Telling, verdict: Verdict) -> tuple[str, ...]:
        return tuple(sorted(self._roster.ids[verdict.evidence.beacons[index]] for index in telling.story.beacons))

    def _witnesses(self, telling: Telling, verdict: Verdict) -> int:
        """The radios whose ranges the story explains, and no fault does not."""
        evidence = verdict.evidence
        explained = (np.abs(verdict.tellings[0].errors) > 2 * np.abs(telling.errors) + 2) & (np.abs(telling.errors) < 3)
        radios = np.concatenate((evidence.beacons, evidence.nodes))[evidence.ends[:, explained]]
        return len(np.unique(radios[1]))


def _variance(verdict: Verdict) -> float:
    """What covers every suspect's places on each axis, whichever of them the filter drifts to."""
    places = [verdict.evidence.places, *(each.places for each in verdict.suspects)]
    return max(_distance(first, second) for first, second in combinations(places, 2)) ** 2 / 2


def _distance(first: Floats, second: Floats) -> float:
    """The RMS distance in x and y between two sets of places."""
    return float(np.sqrt(((first - second)[:, :2] ** 2).sum(axis=1).mean())) if len(first) else 0.0
