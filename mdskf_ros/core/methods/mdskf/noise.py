"""White range noise, and how it grows with distance, learned from the steps between a link's residuals."""

import math
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.config import TrackerConfig

FIRST_NOISE, LEAST_NOISE = 0.1, 0.001
LONGEST_MEMORY = 500  # Ranges, or 50 batches of them if that is more.
RIDGE = 0.02  # Of the mean distance squared: links of much the same length say little of growth.


class WhiteNoise:
    """The standard deviation of a range is `base` + `growth` · distance."""

    def __init__(self, config: TrackerConfig) -> None:
        self.base, self.growth, self.mean_distance = FIRST_NOISE, 0.0, 10.0
        self.samples = 0
        self._sums = np.zeros((2, 3))
        self.reconfigure(config)

    def reconfigure(self, config: TrackerConfig) -> None:
        self._pins = config.range_noise, config.range_noise_growth
        self.pinned = config.range_noise is not None
        self._set(self.base, self.growth)

    def deviations(self, distances: Any) -> Any:
        return self.base + self.growth * distances

    @property
    def typical(self) -> float:
        """A measure of the radio's quality, which sets how much bias to expect of it."""
        return self.base + 0.2 * self.growth * self.mean_distance

    def seed(self, sizes: Floats, distances: Floats) -> None:
        """Start from the sizes of a first snapshot's residuals, by the medians of its shorter and longer links."""
        halves = np.array_split(distances.argsort(), 2)
        near, far = (float(np.median(distances[half])) for half in halves)
        small, large = (1.48 * float(np.median(sizes[half])) for half in halves)
        growth = min(max((large - small) / (far - near + 1e-9), 0.0), large / (far + 1e-9))
        self.mean_distance = float(distances.mean())
        self._set(max(small - growth * near, FIRST_NOISE), growth)

    def learn(self, sizes: Floats, distances: Floats, deviations: Floats, worth: float) -> None:
        """Regress `sizes`, each a rough estimate of a range's standard deviation, on distance.

        With a `worth` under 1, the sizes mostly reflect the motion model, and only that share of their news counts.
        """
        sizes = deviations + worth * (sizes - deviations)
        memory = min(max(LONGEST_MEMORY, 50 * len(sizes)), 10 + 0.3 * self.samples)
        self.samples += len(sizes)
        terms = np.empty((3, len(sizes)))
        terms[0], terms[1], terms[2] = 1.0, distances, sizes
        weights = ((self.base + self.growth * self.mean_distance) / deviations) ** 2
        self._sums *= math.exp(-len(sizes) / memory)
        self._sums += (terms[:2] * weights).dot(terms.T)
        (total, first, size), (_, second, mixed) = self._sums.tolist()
        self.mean_distance, size = first / total, size / total
        spread = second / total - self.mean_distance**2 + (RIDGE + 3 / self.samples) * self.mean_distance**2 + 1e-12
        growth = self._pins[1]
        if growth is None:
            growth = (mixed / total - self.mean_distance * size) / spread
            growth = min(max(growth, 0.0), size / (self.mean_distance + 1e-9))
        self._set(size - growth * self.mean_distance, growth)

    def _set(self, base: float, growth: float) -> None:
        pinned_base, pinned_growth = self._pins
        self.base = max(base, LEAST_NOISE) if pinned_base is None else pinned_base
        self.growth = growth if pinned_growth is None else pinned_growth
