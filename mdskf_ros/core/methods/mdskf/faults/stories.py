"""Stories of what is wrong with the beacons, each fitted to the evidence by robust Gauss-Newton steps."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.methods.mdskf.faults.evidence import Evidence
from mdskf_ros.core.methods.mdskf.stress import loss, loss_weights

MOST_ROUNDS, SETTLED = 8, 0.5  # A fit ends once no step should save more cost than SETTLED.
# Scales of Cauchy priors. A beacon's is for each axis, as a typing error spoils one coordinate and leaves the others.
MOVE_SCALE, EXCESS_SCALE, LIFT_SCALE = 0.03, 0.3, 4.0


class Kind(Enum):
    SOUND = auto()
    MOVED = auto()  # The value is the beacon's place minus where it was typed.
    LONG = auto()  # The value is what is added to all of the beacon's ranges to nodes.
    LIFTED = auto()  # The value is the square of all beacons' height above the nodes, in a 2D site.
    SWAPPED = auto()


@dataclass(frozen=True)
class Story:
    """`beacons` index those of the evidence."""

    kind: Kind
    beacons: tuple[int, ...] = ()


@dataclass(frozen=True)
class Belief:
    """The beacons (b, d) as `typed` and as now `placed`, their squared `lift`, and priors on offset and stretch."""

    typed: Floats
    placed: Floats
    lift: float
    bias_means: Floats
    bias_scales: Floats

    def layout(self, story: Story) -> Floats:
        layout = self.placed.copy()
        if story.kind is Kind.SWAPPED:
            layout[list(story.beacons)] = layout[list(story.beacons[::-1])]
        return layout

    def unlikeness(self, story: Story, others: Sequence[Story]) -> Floats:
        """How far each other story's layout is from being this one's, turned or mirrored."""
        layouts = np.array([self.layout(each) for each in (story, *others)])
        gaps = np.linalg.norm(layouts[:, :, None] - layouts[:, None], axis=3)
        return np.abs(gaps[1:] - gaps[0]).max(axis=(1, 2))


@dataclass(frozen=True)
class Telling:
    """A story at its best fit. `errors` are in deviations, and `normal` is the information on every unknown."""

    story: Story
    places: Floats
    biases: Floats
    value: Floats
    errors: Floats
    prior_cost: float
    normal: Floats

    @property
    def cost(self) -> float:
        return float(loss(self.errors).sum()) + self.prior_cost

    @property
    def information(self) -> Floats:
        """That on `value` alone."""
        size = len(self.value)
        mixed = self.normal[:-size, -size:]
        return self.normal[-size:, -size:] - mixed.T @ np.linalg.solve(self.normal[:-size, :-size], mixed)


def error_scale(errors: Floats) -> Floats:
    """How many times their deviations the errors (..., k) typically are, outliers aside."""
    return np.exp(np.log(0.3 + 1.1 * np.abs(errors)).mean(axis=-1))


class Fitting:
    """Several stories at once. The unknowns of each are the stops' places, the offset and stretch, and its value."""

    def __init__(self, evidence: Evidence, belief: Belief, stories: Sequence[Story], start: tuple[Floats, Floats]):
        """`start` is the beacons (h, b, d) and the stops (h, s, d) to begin from."""
        self._evidence, self._stories = evidence, stories
        (count, stops, d), first = start[1].shape, len(evidence.beacons)
        self._size = stops * d
        self._incidence = np.subtract(*(evidence.ends[:, :, None] == np.arange(first + stops)).astype(float))
        self._to_beacon = (evidence.ends[0] < first) & (evidence.ends[1] >= first)
        self._signs, self._excess = np.zeros((2, count, len(evidence.ranges)))
        self._lifts = np.zeros((count, 1))
        self._unknowns, self._means = np.zeros((2, count, self._size + 2 + d))
        self._scales = np.full((count, 2 + d), 1e-6)
        layouts = np.array([belief.layout(story) for story in stories])
        for index, story in enumerate(stories):
            if story.kind is Kind.MOVED:
                (beacon,) = story.beacons
                layouts[index, beacon], self._signs[index] = belief.typed[beacon], self._incidence[:, beacon]
                self._unknowns[index, -d:] = start[0][index, beacon] - belief.typed[beacon]
                self._scales[index, 2:] = MOVE_SCALE
            elif story.kind is Kind.LONG:
                self._excess[index] = self._to_beacon * self._incidence[:, story.beacons[0]]
                self._scales[index, 2] = EXCESS_SCALE
            elif story.kind is Kind.LIFTED:
                self._lifts[index], self._scales[index, 2], self._unknowns[index, -d] = (
                    1.0,
                    LIFT_SCALE,
                    belief.lift or 4.0,
                )
        self._baselines = self._incidence[:, :first] @ layouts
        self._known_lift = belief.lift * (1 - self._lifts) * self._to_beacon + 1e-12
        self._unknowns[:, : self._size], self._means[:, : self._size] = (
            start[1].reshape(count, -1),
            evidence.places.ravel(),
        )
        self._unknowns[:, self._size : -d] = self._means[:, self._size : -d] = belief.bias_means
        self._scales[:, :2] = belief.bias_scales
        self._holds = evidence.leeway.ravel() ** -2.0
        self._stop_incidence = self._incidence[:, first:]
        self._touching = np.abs(self._stop_incidence)

    def run(self) -> Generator[None, None, list[Telling]]:
        """Pauses after each step."""
        for round_ in range(MOST_ROUNDS):
            settled = self._step(first=not round_)
            yield
            if settled and round_:
                break
        size, d = self._size, self._evidence.places.shape[1]
        away = self._unknowns - self._means
        costs = 0.5 * away[:, :size] ** 2 @ self._holds + np.log1p((away[:, size:] / self._scales) ** 2).sum(axis=1)
        parts = zip(self._stories, self._unknowns, self._linearise()[0], costs.tolist(), self._normal, strict=True)
        return [Telling(story, x[:size].reshape(-1, d), x[size:-d], x[-d:], *rest) for story, x, *rest in parts]

    def _step(self, first: bool) -> bool:
        """The first step is lenient, so that it can leave a poor start and a Cauchy prior's narrow peak."""
        x, size, deviations, d = self._unknowns, self._size, self._evidence.deviations, self._evidence.places.shape[1]
        errors, jacobian = self._linearise()
        scales = np.maximum(error_scale(errors), 1.0)[:, None] * (3.0 if first else 1.0)
        weights, residuals = loss_weights(errors / scales) / (scales * deviations) ** 2, errors * deviations
        weighted = jacobian.transpose(0, 2, 1) * weights[:, None]
        away, widths = x - self._means, self._scales * (10.0 if first else 1.0)
        stiffness = np.empty(x.shape)
        stiffness[:, :size], stiffness[:, size:] = self._holds, 2 / (widths**2 + away[:, size:] ** 2)
        normal = self._normal = weighted @ jacobian
        diagonal = np.einsum("hii->hi", normal)
        diagonal += stiffness + 1e-9 * diagonal
        # The ranges' curvature, without which a stop near the beacons' plane would be flung from side to side.
        bends = weights * np.abs(residuals) / np.maximum(jacobian[:, :, size + 1], 0.1)
        diagonal[:, :size] += (bends @ self._touching).repeat(d, axis=1)
        pulls = weighted @ residuals[:, :, None] - (stiffness * away)[:, :, None]
        step = np.linalg.solve(normal, pulls)
        x += step[:, :, 0]
        x[:, -d] = np.where(self._lifts[:, 0], np.maximum(x[:, -d], 0), x[:, -d])
        x[:, size + 1] = np.minimum(np.maximum(x[:, size + 1], -0.5), 1.0)
        gains = 0.5 * (step * pulls).sum(axis=(1, 2))
        return bool((gains < SETTLED).all())

    def _linearise(self) -> tuple[Floats, Floats]:
        """The errors (h, k) in deviations, and the ranges' derivatives (h, k, unknowns)."""
        x, size, (count, links, d) = self._unknowns, self._size, self._baselines.shape
        between = self._baselines + self._stop_incidence @ x[:, :size].reshape(count, -1, d)
        between += self._signs[:, :, None] * x[:, None, -d:]
        lifted, value, scale = self._lifts * self._to_beacon, x[:, -d, None], 1 + x[:, size + 1, None]
        lengths = np.sqrt(np.einsum("hkd,hkd->hk", between, between) + self._known_lift + lifted * value)
        residuals = self._evidence.ranges - scale * lengths - x[:, size, None] - self._excess * value
        directions = between * (scale / lengths)[:, :, None]
        jacobian = np.empty((count, links, size + 2 + d))
        for axis in range(d):
            np.multiply(self._stop_incidence, directions[:, :, axis, None], out=jacobian[:, :, axis:size:d])
        jacobian[:, :, size], jacobian[:, :, size + 1] = 1.0, lengths
        jacobian[:, :, -d:] = self._signs[:, :, None] * directions
        jacobian[:, :, -d] += self._excess + lifted * scale / (2 * np.maximum(lengths, 0.1))
        return residuals / self._evidence.deviations, jacobian
