"""Where each story's fit begins: closed-form trilateration, which no wrong guess can trap."""

from collections.abc import Sequence

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence
from mdskf_ros.core.methods.mdskf.faults.stories import Belief, Kind, Story

_LEAST_SPREAD = 0.002  # Anchors say nothing along a direction that has less than this share of their scatter.


class Starts:
    def __init__(self, evidence: Evidence, belief: Belief) -> None:
        self._evidence, self._belief = evidence, belief
        count, ends = len(evidence.beacons), evidence.ends
        size = count + len(evidence.places)
        self._squares, self._linked = np.zeros((2, size, size))
        lifts = belief.lift * ((ends[0] < count) & (ends[1] >= count))
        self._squares[ends, ends[::-1]] = (evidence.ranges - belief.bias_means[0]) ** 2 - lifts
        self._linked[ends, ends[::-1]] = 1.0

    def of(self, stories: Sequence[Story]) -> tuple[Floats, Floats]:
        """Beacons (h, b, d) and stops (h, s, d). A story's suspect does not place the stops, but is placed by them."""
        count = len(self._evidence.beacons)
        layouts = np.array([self._belief.layout(story) for story in stories])
        trusted = np.ones(layouts.shape[:2])
        for index, story in enumerate(stories):
            if story.kind in (Kind.MOVED, Kind.LONG):
                trusted[index, story.beacons[0]] = 0.0
        weights = self._linked[count:, :count] * trusted[:, None]
        stops = _locate(layouts, self._squares[count:, :count], weights, self._evidence.places)
        if any(story.kind is Kind.MOVED for story in stories):
            suspects, each = trusted.argmin(axis=1), np.arange(len(stories))
            points, links = np.concatenate((layouts, stops), axis=1), (suspects[:, None], slice(None))
            found = _locate(points, self._squares[links], self._linked[links], layouts[each, suspects, None])[:, 0]
            moved = np.array([story.kind is Kind.MOVED for story in stories])
            layouts[each[moved], suspects[moved]] = found[moved]
        return layouts, stops

    def likeliest(self, stories: list[Story], most: int) -> list[Story]:
        """The stories whose starts fit best, by a rough measure."""
        if len(stories) <= most:
            return stories
        points, (first, second) = np.concatenate(self.of(stories), axis=1), self._evidence.ends
        lengths = np.linalg.norm(points[:, first] - points[:, second], axis=2)
        misfits = np.sqrt(np.abs(self._evidence.ranges - lengths)).sum(axis=1)
        return [stories[index] for index in misfits.argsort()[:most]]


def _locate(anchors: Floats, squares: Floats, weights: Floats, guesses: Floats) -> Floats:
    """Points (h, n, d) at these squared distances (n, a) from `anchors` (h, a, d), as near the guesses as is free."""
    centres = weights @ anchors / np.maximum(weights.sum(axis=2, keepdims=True), 1e-9)
    arms = anchors[:, None] - centres[:, :, None]
    weighted = (arms * weights[..., None]).swapaxes(2, 3)
    scatter = weighted @ arms
    ridge = _LEAST_SPREAD * np.einsum("hnii->hn", scatter)[..., None] + 1e-3
    sides = 0.5 * ((arms * arms).sum(axis=3) - squares)
    pulls = weighted @ sides[..., None] + (ridge * (guesses - centres))[..., None]
    np.einsum("hnii->hni", scatter)[:] += ridge
    return centres + np.linalg.solve(scatter, pulls)[..., 0]
