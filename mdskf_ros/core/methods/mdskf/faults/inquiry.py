"""Tries the stories against the evidence, a little at a time, so that no update is held up."""

from collections.abc import Generator, Sequence
from itertools import combinations

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.mds import register
from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence
from mdskf_ros.core.methods.mdskf.faults.starts import Starts
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Fitting, Kind, Story, Telling
from mdskf_ros.core.methods.mdskf.faults.verdict import NOTABLE, Verdict, gross_misfit, judge
from mdskf_ros.core.methods.mdskf.stress import loss

STEP_LINKS = 240  # Links times stories that one step may take on.
SWAPS_TRIED, MOVES_TRIED = 2, 5
ALIKE = 0.1  # Of a layout's size.
MISFIT = 1.2  # Deviations.


def inquire(evidence: Evidence, belief: Belief, followed: Sequence[Story]) -> Generator[None, None, Verdict]:
    """Pauses between steps. The `followed` stories are fitted even if all is well."""
    starts, count = Starts(evidence, belief), len(evidence.beacons)
    tellings: list[Telling] = []

    def tell(stories: Sequence[Story]) -> Generator[None, None, Verdict]:
        stories = [story for story in stories if story not in [telling.story for telling in tellings]]
        size = max(STEP_LINKS // len(evidence.ranges), 1)
        for first in range(0, len(stories), size):
            batch = stories[first : first + size]
            fitting = Fitting(evidence, belief, batch, starts.of(batch))
            yield
            tellings.extend((yield from fitting.run()))
        return judge(evidence, belief, tellings)

    flat = evidence.places.shape[1] == 2
    verdict = yield from tell([Story(Kind.SOUND), *[Story(Kind.LIFTED)] * flat, *followed])
    # A swap moves two beacons at once, so it takes stops that do not lean on the filter.
    swaps = [Story(Kind.SWAPPED, pair) for pair in combinations(range(count), 2)] * bool(evidence.leeway.max() > 1)
    if suspicious := _is_suspicious(tellings[0]):
        yield
        likeliest = starts.likeliest(swaps, SWAPS_TRIED)
        yield
        likeliest += starts.likeliest([Story(Kind.MOVED, (beacon,)) for beacon in range(count)], MOVES_TRIED)
        yield
        verdict = yield from tell(likeliest)
    if verdict.convincing or (suspicious and gross_misfit(verdict)):
        # No fault, or the mirror image of a swap, may only have been caught in a poor minimum.
        yield
        stories, places = _second_starts(evidence, belief, (verdict.suspects or tellings)[0], swaps)
        yield
        for telling in (yield from Fitting(evidence, belief, stories, (places[:, :0], places)).run()):
            index = next((index for index, old in enumerate(tellings) if old.story == telling.story), len(tellings))
            tellings[index : index + 1] = [min((telling, *tellings[index : index + 1]), key=lambda each: each.cost)]
        # A wall is a commoner fault than a moved beacon.
        moved = [each.story for each in verdict.suspects if each.story.kind is Kind.MOVED]
        verdict = yield from tell([Story(Kind.LONG, story.beacons) for story in moved])
    return verdict


def _second_starts(evidence: Evidence, belief: Belief, best: Telling, swaps: list[Story]) -> tuple[list[Story], Floats]:
    """No fault from the filter's places and from the best story's, and the swaps that give the best story's shape."""
    stories, layout = [Story(Kind.SOUND)], belief.layout(best.story)
    if best.story.kind is Kind.SWAPPED:
        alike = belief.unlikeness(best.story, swaps) < ALIKE * np.ptp(layout, axis=0).max()
        stories += [swap for swap, twin in zip(swaps, alike, strict=True) if twin and swap != best.story][:SWAPS_TRIED]
    places = np.repeat(best.places[None], len(stories), axis=0)
    for story, own in zip(stories, places, strict=True):
        own[:, :2] = register(layout[:, :2], belief.layout(story)[:, :2], np.ones(len(layout)))(own[:, :2])
    return [stories[0], *stories], np.concatenate((evidence.places[None], places))


def _is_suspicious(sound: Telling) -> bool:
    """Whether another story could save enough to be notable."""
    return bool(loss(sound.errors[np.abs(sound.errors) > MISFIT]).sum() + sound.prior_cost > 2 * NOTABLE[0])
