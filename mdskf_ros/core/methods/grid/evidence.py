"""The likelihood of one node's ranges over a set of cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model import ErrorModel

_SAMPLES_A_CELL = 4
_LINKS_AT_ONCE = 32


@dataclass(slots=True)
class Evidence:
    """Corrected `ranges` to `anchors`, each with its prior probability of NLOS.

    `slack` is the variance that the model does not know of: motion since the range, or an uncertain anchor.
    """

    model: ErrorModel
    anchors: Floats
    ranges: Floats
    priors: Floats
    slack: Floats

    def log_likelihood(self, coordinates: Sequence[Floats], cell: float) -> Floats:
        """For each combination of `coordinates`, one from each axis, the mean likelihood of a cell centred there."""
        return self.at(np.ix_(*coordinates), cell)

    def at(self, coordinates: Sequence[Floats], cell: float) -> Floats:
        """The same for cells whose coordinates, an array for each axis, broadcast together."""
        parts = (slice(start, start + _LINKS_AT_ONCE) for start in range(0, len(self.ranges), _LINKS_AT_ONCE))
        total = sum(self._summed(part, coordinates, cell) for part in parts)
        return np.reshape(total, np.broadcast(*coordinates).shape)

    def ceiling(self) -> float:
        """About the highest log likelihood that any place could have: every range clear, and exact."""
        distances = np.maximum(self.ranges, 0)
        return float(np.log(self.model.likelihood(distances, distances, self.priors)).sum())

    def _summed(self, part: slice, coordinates: Sequence[Floats], cell: float) -> Floats:
        """A link's likelihood depends on distance alone, so it is worked out along one line and then looked up."""
        step, anchors = cell / _SAMPLES_A_CELL, self.anchors[part]
        squares = sum(np.subtract.outer(anchors[:, k] / step, axis / step) ** 2 for k, axis in enumerate(coordinates))
        steps = np.sqrt(squares).reshape(len(anchors), -1).astype(np.intp)
        nearest = steps.min(axis=1, keepdims=True)
        length = int((steps.max(axis=1, keepdims=True) - nearest).max()) + 1
        direct = length >= steps.shape[1]
        distances = ((steps if direct else nearest + np.arange(length)) + 0.5) * step
        # Half a cell would match a cell's variance; more lets no corner of a coarse cell hide a narrow peak.
        blur = np.sqrt((0.6 * cell) ** 2 + 3 * self.slack[part, None])
        logs = np.log(self.model.likelihood(self.ranges[part, None], distances, self.priors[part, None], blur))
        if direct:
            return logs.sum(axis=0)
        steps += length * np.arange(len(anchors))[:, None] - nearest
        return logs.take(steps).sum(axis=0)
