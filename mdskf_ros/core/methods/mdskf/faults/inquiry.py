"""Weighs the stories against each other, a little at a time."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence
from mdskf_ros.core.methods.mdskf.faults.starts import Starts
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Fitting, Kind, Story, Telling, error_scale
from mdskf_ros.core.methods.mdskf.stress import loss

STEP_LINKS = 300  # Links times stories that one step may take on.
SWAPS_TRIED = 3
# Costs are negative log-likelihoods.
FITS, CONVINCING, RIVAL, SWAP_COST = 1.0, 15.0, 6.0, 4.0  # FITS is for each link.
MOST_LEFT = 0.6  # The share of the cost that a convincing story may leave.
ONE_STOP_SHARE = 0.6  # Of what it saves.
USUAL_BIAS, USUAL_BIAS_WEIGHT = 0.12, 3.0  # m of lasting error on a real link, believed like so many spare ranges.
LEAST_MOVE, LEAST_MOVE_ERRORS, LEAST_HEIGHT = 0.25, 5.0, 0.8


@dataclass(frozen=True)
class Verdict:
    """`culprits` are the stories that fit about equally and far better than no fault, the best first.

    `tellings` are all that were tried, that of no fault first. `error` is a range's usual error, in metres. `close` says
    that some story falls not far short of convincing.
    """

    evidence: Evidence
    tellings: Sequence[Telling]
    culprits: Sequence[Telling]
    error: float
    close: bool


def inquire(evidence: Evidence, belief: Belief, followed: Sequence[Story]) -> Generator[None, None, Verdict]:
    """Pauses between steps. The `followed` stories are fitted even if all is well."""
    starts, count = Starts(evidence, belief), len(evidence.beacons)
    tellings: list[Telling] = []

    def tell(stories: Sequence[Story]) -> Generator[None, None, None]:
        stories = [story for story in stories if story not in [telling.story for telling in tellings]]
        size = max(STEP_LINKS // len(evidence.ranges), 1)
        for first in range(0, len(stories), size):
            batch = stories[first : first + size]
            fitting = Fitting(evidence, belief, batch, starts.of(batch))
            yield
            tellings.extend((yield from fitting.run()))

    flat = evidence.places.shape[1] == 2
    yield from tell([Story(Kind.SOUND), *[Story(Kind.LIFTED)] * flat, *followed])
    if tellings[0].cost(1.0) > min(CONVINCING, FITS * len(evidence.ranges)) and _is_suspicious(tellings[0]):
        yield
        swaps = [Story(Kind.SWAPPED, pair) for pair in combinations(range(count), 2)]
        likeliest = [swaps[index] for index in starts.misfits(swaps).argsort()[:SWAPS_TRIED]] if swaps else []
        yield
        yield from tell(likeliest + [Story(Kind.MOVED, (beacon,)) for beacon in range(count)])
        # A wall in the way is the commonest fault by far, so it gets its chance against each moved beacon.
        moved = [each.story for each in _judge(evidence, belief, tellings).culprits if each.story.kind is Kind.MOVED]
        yield from tell([Story(Kind.LONG, story.beacons) for story in moved])
    if culprits := _judge(evidence, belief, tellings).culprits:
        # No fault may only have been caught in a poor minimum.
        places = np.array((culprits[0].places, evidence.places))
        yield
        again = yield from Fitting(evidence, belief, [tellings[0].story] * 2, (places[:, :0], places)).run()
        tellings[0] = min(tellings[0], *again, key=lambda telling: telling.cost(1.0))
    return _judge(evidence, belief, tellings)


def _is_suspicious(sound: Telling) -> bool:
    return bool(np.abs(sound.errors).max() > 2.0 or sound.prior_cost > RIVAL)


def _judge(evidence: Evidence, belief: Belief, tellings: Sequence[Telling]) -> Verdict:
    links, deviation = len(evidence.ranges), float(np.median(evidence.deviations))
    spare = max(links - evidence.places.size - 2, 0)
    fitted = float(error_scale(np.array([telling.errors for telling in tellings])).min())
    squares = USUAL_BIAS_WEIGHT * (1 + (USUAL_BIAS / deviation) ** 2) + links * fitted**2
    scale = max(np.sqrt(squares / (USUAL_BIAS_WEIGHT + spare)), 1.0)
    costs = [telling.cost(scale) + SWAP_COST * (telling.story.kind is Kind.SWAPPED) for telling in tellings]
    order = [index for index in np.argsort(costs).tolist() if _is_possible(tellings[index])]
    best, error = costs[order[0]], scale * deviation
    # A story whose fault has shrunk to nothing is one more fit of no fault.
    innocent = next(index for index in order if not _is_large(tellings[index], belief, error))
    culprits = []
    if best < min(costs[innocent] - CONVINCING, MOST_LEFT * costs[innocent]):
        gains = loss(tellings[innocent].errors / scale) - loss(tellings[order[0]].errors / scale)
        by_stop = np.bincount(evidence.ends[1], gains)[len(evidence.beacons) :]
        if len(by_stop) <= 2 or by_stop.max() < ONE_STOP_SHARE * gains.sum():
            culprits = [tellings[index] for index in order if costs[index] < best + RIVAL]
    return Verdict(
        evidence, tellings, culprits, error, best < min(costs[innocent] - CONVINCING / 3, MOST_LEFT * costs[innocent])
    )


def _is_possible(telling: Telling) -> bool:
    return telling.story.kind is not Kind.LONG or telling.value[0] > 0


def _is_large(telling: Telling, belief: Belief, error: float) -> bool:
    """Whether the fault is more than real radios' biases can feign."""
    kind, beacons = telling.story.kind, list(telling.story.beacons)
    if kind is Kind.LIFTED:
        return abs(telling.value[0] - belief.lift) > max(LEAST_HEIGHT, LEAST_MOVE_ERRORS * error) ** 2
    if kind is Kind.MOVED:
        size = belief.typed[beacons] + telling.value - belief.placed[beacons]
    else:
        size = np.subtract(*belief.placed[beacons]) if kind is Kind.SWAPPED else telling.value
    return bool(np.linalg.norm(size) > max(LEAST_MOVE, LEAST_MOVE_ERRORS * error))
