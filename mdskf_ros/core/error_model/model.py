"""The error model: a correction for steady bias, then two error tables mixed by the probability of NLOS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model.curve import number
from mdskf_ros.core.error_model.odds import NlosOdds
from mdskf_ros.core.error_model.table import ErrorTable
from mdskf_ros.core.limits import MAX_RANGE, check_id

WILD_SHARE = 1e-3
ENOUGH_INDEPENDENT = 50
_LIMITS = {
    "offset": (-MAX_RANGE, MAX_RANGE),
    "scale": (0.1, 10),
    "lasting_share": (0, 1),
    "correlation_time": (1e-3, 1e6),
    "independent_ranges": (0, 1e12),
}


class StandIn(NamedTuple):
    """For each link: treat the residual as Gaussian with mean `shift` and this `variance`."""

    shift: Floats
    variance: Floats
    nlos_probability: Floats


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """range = scale · (distance + error) + offset + the `delays` of both radios, in metres.

    The error follows the `los` or the `nlos` table, or rarely neither. Two errors on one link, t seconds apart, have
    the correlation lasting_share · exp(−t / correlation_time). Every call takes arrays with one entry a link, and all
    but `correct` take ranges that `correct` returned.
    """

    los: ErrorTable
    nlos: ErrorTable
    odds: NlosOdds
    offset: float = 0.0
    scale: float = 1.0
    delays: Mapping[str, float] = field(default_factory=dict)
    lasting_share: float = 0.5
    correlation_time: float = 3.0
    independent_ranges: float = 0.0  # What the data behind it were worth.

    def __post_init__(self) -> None:
        for name, limits in _LIMITS.items():
            object.__setattr__(self, name, number(name, getattr(self, name), *limits))
        for name in self.delays:
            check_id(name)
        delays = {name: number(f"the delay of '{name}'", v, *_LIMITS["offset"]) for name, v in self.delays.items()}
        object.__setattr__(self, "delays", delays)

    @property
    def sound(self) -> bool:
        """Whether it was learned from enough data for its biases to be relied on."""
        return self.independent_ranges >= ENOUGH_INDEPENDENT

    def delays_of(self, ids: Sequence[str]) -> Floats:
        """Each radio's delay; 0 for one that the model has not met."""
        return np.array([self.delays.get(name, 0.0) for name in ids])

    def correct(self, ranges: Floats, delays: Floats | float = 0.0) -> Floats:
        """Ranges without their steady bias. `delays` is the sum over each link's two radios."""
        return (ranges - delays - self.offset) / self.scale

    def nlos_prior(self, ranges: Floats, rss: Floats | None = None, first_path: Floats | None = None) -> Floats:
        """The probability of NLOS before any position is known. A signal is NaN or None where not measured."""
        return self.odds.probability(ranges, rss, first_path)

    def moments(self, distances: Floats) -> tuple[Floats, Floats]:
        """The error's mean and standard deviation at these distances, each (2, links): LOS, then NLOS."""
        stretch = np.stack((self.los.stretch(distances), self.nlos.stretch(distances)))
        return stretch * [[self.los.mean], [self.nlos.mean]], stretch * [[self.los.deviation], [self.nlos.deviation]]

    def likelihood(
        self, ranges: Floats, distances: Floats, prior: Floats, blur: Floats | float | None = None
    ) -> Floats:
        """The density of `ranges` if `distances` are true to within ± `blur`. Never zero. Arrays broadcast."""
        errors = ranges - distances
        clear, blocked = self.los.density(errors, distances, blur), self.nlos.density(errors, distances, blur)
        return clear + prior * (blocked - clear) + self._wild_density

    def rank(self, errors: Floats, distances: Floats, prior: Floats) -> Floats:
        """The share of errors that are below `errors`. It is uniform from 0 to 1 where the model is right."""
        return (1 - prior) * self.los.rank(errors, distances) + prior * self.nlos.rank(errors, distances)

    def stand_in(self, residuals: Floats, variances: Floats | float, distances: Floats, prior: Floats) -> StandIn:
        """The Gaussian that pulls an estimate as the tables would, and the posterior probability of NLOS.

        `residuals` are ranges minus the predicted `distances`, and `variances` those of the predictions. It is one EM
        step: iterating it with the residuals of each new estimate climbs the tables' likelihood.
        """
        weights, means, spreads, growths = self._gaussians
        count = len(weights) // 2
        if growths.any():
            stretches = 1 + growths * (distances * distances)
            means, spreads = means * np.sqrt(stretches), spreads * stretches
        precisions = 1 / (spreads + variances)
        shares = np.exp(np.maximum(-0.5 * precisions * (residuals - means) ** 2, -60.0))
        shares *= weights * np.sqrt(precisions)
        shares[:count] *= 1 - prior
        shares[count:] *= prior
        total = shares.sum(axis=0) + self._wild_density
        blocked = (shares[count:].sum(axis=0) + self._wild_density * (residuals > 0)) / total
        shares *= precisions
        wild_spread = self._span**2 + residuals * residuals
        wild = self._wild_density / (wild_spread + variances)
        pull = shares.sum(axis=0) + wild
        shift = (shares * means).sum(axis=0) / pull
        return StandIn(shift, ((shares * spreads).sum(axis=0) + wild * wild_spread) / pull, blocked)

    def novelty(self, elapsed: Floats) -> Floats:
        """How much of an independent range one is worth `elapsed` seconds after the link's last, at a steady rate."""
        kept = np.exp(-np.maximum(elapsed, 1e-6) / self.correlation_time)
        return (1 - kept) / (1 - kept + 2 * self.lasting_share * kept)

    @cached_property
    def _span(self) -> float:
        """The width of the errors that the tables call usual."""
        ends = np.array([table.quantile(np.array([0.01, 0.99])) for table in (self.los, self.nlos)])
        return float(np.ptp(ends))

    @cached_property
    def _wild_density(self) -> float:
        return WILD_SHARE / self._span

    @cached_property
    def _gaussians(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Columns with a row for each Gaussian of LOS, then of NLOS."""
        weights, means, variances = np.hstack((self.los.gaussians, self.nlos.gaussians))[:, :, None]
        growths = np.repeat([self.los.growth, self.nlos.growth], len(weights) // 2)[:, None]
        return weights / np.sqrt(2 * np.pi), means, variances, growths**2
