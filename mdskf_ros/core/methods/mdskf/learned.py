"""Link errors from a site's error model, with those that are learned online as a check on it."""

import math

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.error_model import ErrorModel
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.link_errors import CORRELATION_TIME, LinkErrors
from mdskf_ros.core.methods.mdskf.measurement import Fit
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import Selection, resized
from mdskf_ros.core.roster import Roster

SKEW_TIME, STALE_SKEW = 5.0, 0.15  # The skew is the errors' mean rank in the tables, less a half.
# Lasting errors put a prediction further off than the filter knows. Links that are classed as if they did not would
# confirm whatever place was found first.
UNSEEN_VARIANCE = 2.0  # Of a clear range's.

_FIRST = np.array([[0.0], [np.nan]])


class LearnedErrors(LinkErrors):
    """The radios' biases stay as a sound model has them, until the errors show it to be stale.

    It measured them against the truth, whereas a filter can take a long-blocked link for a bias.
    """

    def __init__(self, noise: WhiteNoise, model: ErrorModel, roster: Roster) -> None:
        self._model, self._roster = model, roster
        self._unseen = UNSEEN_VARIANCE * model.los.core_width**2
        self._rows = np.empty((len(_FIRST), 0))
        self._sample: tuple[Floats, Floats, Floats] | None = None
        self._skew, self._judged, self._doubted = 0.0, math.inf, not model.sound
        super().__init__(noise)

    def resize(self, kept: Selection, ranges: Floats) -> None:
        super().resize(kept, ranges)
        self._rows = resized(self._rows, kept, len(ranges), _FIRST)
        self._delays, self._blocked = self._rows
        self._meshed = bool((self._roster.pairs[0] >= self._roster.beacon_count).any())
        if self._model.delays:
            self._delays[:] = self._model.delays_of(self._roster.ids).take(self._roster.pairs).sum(axis=0)

    def bias_shares(self) -> tuple[float, float]:
        """Nodes that range each other are heard from all sides, which tells their delays from blocked links."""
        return float(self._doubted), float(self._doubted or self._meshed)

    def corrected(self, links: Links) -> Floats:
        return self._model.correct(links.distances, self._delays.take(links.rows))

    def newest(self, roster: Roster, rows: Indices) -> Floats:
        return self._model.correct(super().newest(roster, rows), self._delays.take(rows))

    def variances(self, links: Links, fit: Fit, predicted: Floats) -> Floats:
        """Takes the error that the tables expect off each residual, and trusts no link more than it has earned."""
        model, rows, errors = self._model, links.rows, fit.residuals
        prior = model.nlos_prior(self.corrected(links), links.rss, links.first_path)
        shift, spreads, self._blocked[rows] = model.stand_in(errors, predicted + self._unseen, fit.distances, prior)
        self._sample = errors, fit.distances, prior
        fit.residuals = errors - shift
        repeats = 1 + model.lasting_share * CORRELATION_TIME / self.gaps.take(rows)
        return np.maximum(spreads * repeats, super().variances(links, fit, predicted))

    def learn(self, time: float, unknowns: int) -> None:
        super().learn(time, unknowns)
        if self._sample is not None and not self._doubted:
            elapsed = min(max(time - self._judged, 0.0), SKEW_TIME / 10)
            self._skew += (self._model.rank(*self._sample).mean() - 0.5 - self._skew) * elapsed / SKEW_TIME
            self._sample, self._judged = None, time
            self._doubted = abs(self._skew) > STALE_SKEW

    def nlos_probability(self) -> Floats:
        return self._blocked
