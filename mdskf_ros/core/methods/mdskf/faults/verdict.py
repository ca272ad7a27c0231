"""Which stories explain the evidence, and how surely."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Mask
from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Kind, Telling, error_scale
from mdskf_ros.core.methods.mdskf.stress import loss

# Costs are negative log-likelihoods. A story must save so much of the cost of no fault, and leave at most this share.
PLAIN, CONVINCING, NOTABLE = (15.0, 0.35), (15.0, 0.6), (5.0, 0.75)
# A missing height is common, and allowing for one that is not there does little harm.
HEIGHT_CONVINCING, HEIGHT_NOTABLE = (5.0, 0.85), (2.0, 1.0)
# Seconds that a story must last if it is not plain, or rests on the filter's places, which a fold may have spoiled.
PATIENCE, PATIENCE_WITH_FILTER = 5.0, 2.5
RIVAL, SWAP_COST = 6.0, 4.0
SPARE_FOR_SWAP = 9  # Ranges. With fewer, one of the many swaps may fit by chance.
ONE_STOP_SHARE = 0.6  # The most of the saving that may come from one stop.
USUAL_BIAS, USUAL_BIAS_WEIGHT = 0.12, 3.0  # m of lasting error on a real link, believed like so many spare ranges.
LEAST_MOVE, LEAST_MOVE_ERRORS, LEAST_HEIGHT = 0.25, 5.0, 0.8
# Walls only lengthen ranges, so a misfit is gross if the shortest of them are this short, or the biases this large.
GROSS_QUANTILE, GROSS_DEVIATIONS, GROSS_SHARE, GROSS_STRETCH, GROSS_OFFSET = 0.15, 12.0, 0.05, 0.18, 3.0
BEACON_PAIR_WORTH = 3.0  # In spare ranges.


@dataclass(frozen=True)
class Verdict:
    """`tellings` are all the stories tried, no fault first. `suspects` fit notably better than that, the best first.

    `convincing` says that the fault is beyond doubt if it lasts for `patience` seconds, and `checked` that enough
    ranges are left without the suspect to show that the others are sound. `error` is a range's usual error (m).
    """

    evidence: Evidence
    tellings: Sequence[Telling]
    error: float
    suspects: Sequence[Telling] = ()
    convincing: bool = False
    checked: bool = True
    patience: float = 0.0


def judge(evidence: Evidence, belief: Belief, tellings: Sequence[Telling]) -> Verdict:
    deviation = float(np.median(evidence.deviations))
    errors = np.array([telling.errors for telling in tellings])
    spare = max(len(evidence.ranges) - evidence.places.size - 2, 0)
    squares = USUAL_BIAS_WEIGHT * (1 + (USUAL_BIAS / deviation) ** 2) + errors.shape[1] * error_scale(errors).min() ** 2
    scale = max(float(np.sqrt(squares / (USUAL_BIAS_WEIGHT + spare))), 1.0)
    losses, error = loss(errors / scale), scale * deviation
    costs = losses.sum(axis=1) + [each.prior_cost + SWAP_COST * (each.story.kind is Kind.SWAPPED) for each in tellings]

    order = [index for index in costs.argsort().tolist() if _is_possible(tellings[index])]
    # A story whose fault has shrunk to nothing is one more fit of no fault.
    innocent = next(index for index in order if not _is_large(tellings[index], belief, error))
    best = order[0]

    def saves(index: int, amount: float, share: float) -> bool:
        return bool(costs[index] < min(costs[innocent] - amount, share * costs[innocent]))

    lifted = tellings[best].story.kind is Kind.LIFTED
    if not saves(best, *(HEIGHT_NOTABLE if lifted else NOTABLE)):
        return Verdict(evidence, tellings, error)
    by_stop = np.bincount(evidence.ends[1], losses[innocent] - losses[best])
    spread = len(evidence.places) <= 2 or by_stop[len(evidence.beacons) :].max() < ONE_STOP_SHARE * by_stop.sum()
    convincing = bool(spread) and saves(best, *(HEIGHT_CONVINCING if lifted else CONVINCING))
    checked = _is_checked(evidence, tellings[best])
    alike = (costs < costs[best] + RIVAL) | (not checked)
    if tellings[best].story.kind is Kind.SWAPPED:
        stories = [each.story for each in tellings]
        alike |= [story.kind is Kind.SWAPPED for story in stories] & (
            belief.unlikeness(stories[best], stories) < 2 * error
        )
    rivals = [index for index in order[1:] if alike[index] and saves(index, *NOTABLE)]
    patience = PATIENCE_WITH_FILTER if np.mean(evidence.leeway[:, 0] < 1) > 0.5 else 0.0
    plain = saves(best, *PLAIN) and (spare >= SPARE_FOR_SWAP or tellings[best].story.kind is not Kind.SWAPPED)
    patience = patience if lifted or plain else PATIENCE
    return Verdict(evidence, tellings, error, [tellings[i] for i in (best, *rivals)], convincing, checked, patience)


def gross_misfit(verdict: Verdict) -> float:
    """About how many metres the nodes are off, if the beacons fit worse than any radio or wall explains; else zero."""
    evidence, sound = verdict.evidence, verdict.tellings[0]
    from_beacon, to_beacon = evidence.ends < len(evidence.beacons)
    free = np.concatenate((np.ones(len(evidence.beacons), bool), evidence.leeway[:, 0] > 1))
    groups = from_beacon & free[evidence.ends[1]], to_beacon
    return max((_gross_misfit(evidence, sound, links) for links in groups if np.count_nonzero(links) >= 4), default=0.0)


def _gross_misfit(evidence: Evidence, sound: Telling, links: Mask) -> float:
    residuals = np.sort((sound.errors * evidence.deviations)[links])
    short, typical = -residuals.item(int(GROSS_QUANTILE * len(residuals))), float(np.median(np.abs(residuals)))
    reach, margin = float(np.median(evidence.ranges[links])), GROSS_DEVIATIONS * float(np.median(evidence.deviations))
    offset, stretch = np.abs(sound.biases).tolist()
    gross = short > max(margin, GROSS_SHARE * reach) or typical > max(2 * margin, reach / 4)
    gross |= stretch > GROSS_STRETCH or offset > max(margin, GROSS_OFFSET, reach / 2)
    return 3 * max(short, typical) + 2 * (offset + stretch * reach) if gross else 0.0


def _is_possible(telling: Telling) -> bool:
    """An obstacle never shortens a range."""
    return telling.story.kind is not Kind.LONG or telling.value[0] > 0


def _is_large(telling: Telling, belief: Belief, error: float) -> bool:
    """Whether the fault is more than real radios' biases can feign."""
    kind, beacons = telling.story.kind, list(telling.story.beacons)
    if kind is Kind.LIFTED:
        return abs(telling.value[0] - belief.lift) > max(LEAST_HEIGHT, LEAST_MOVE_ERRORS * error) ** 2 + belief.lift / 2
    if kind is Kind.MOVED:
        size = belief.typed[beacons] + telling.value - belief.placed[beacons]
    else:
        size = np.subtract(*belief.placed[beacons]) if kind is Kind.SWAPPED else telling.value
    return bool(np.linalg.norm(size) > max(LEAST_MOVE, LEAST_MOVE_ERRORS * error))


def _is_checked(evidence: Evidence, telling: Telling) -> bool:
    """With no range to spare, moving any one beacon can make up for another's error."""
    if telling.story.kind not in (Kind.MOVED, Kind.LONG):
        return True
    count, stops = len(evidence.beacons), len(evidence.places)
    others = evidence.ends[:, (evidence.ends != telling.story.beacons[0]).all(axis=0)]
    shares = np.where(others[0] >= count, 0.5, 1.0)
    links = np.bincount(others.ravel(), np.tile(shares, 2), count + stops)[count:]
    unknowns = np.count_nonzero(evidence.leeway > 1, axis=1)
    spare = np.maximum(links - unknowns, 0).sum() + BEACON_PAIR_WORTH * np.count_nonzero(others[1] < count)
    return bool(spare >= max(2, 0.4 * min(stops, 7)))
