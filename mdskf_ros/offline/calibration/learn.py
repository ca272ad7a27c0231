"""From ranges with known distances to an error model."""

from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model import ErrorModel, NlosOdds
from mdskf_ros.core.errors import InputError
from mdskf_ros.offline.calibration.bias import Bias, fit_bias, rough_line
from mdskf_ros.offline.calibration.densities import fit_tables
from mdskf_ros.offline.calibration.samples import Samples, independent_shares, persistence
from mdskf_ros.offline.calibration.signals import fit_rule, fit_rules

FEWEST_RANGES = 30
_MOST_FITTED = 20_000
_FOLDS = 5
_LONGEST_CORRELATION = 10.0  # Errors last for ever between surveyed points, but not once a node moves.


@dataclass(frozen=True)
class Learned:
    """The model, and the `samples` it was fitted to with each one's error, worth and probability of NLOS."""

    model: ErrorModel
    samples: Samples
    errors: Floats
    weights: Floats
    blocked: Floats

    @property
    def nlos_share(self) -> float:
        return float(np.average(self.blocked, weights=self.weights))


def learn(samples: Samples) -> Learned:
    if len(samples) < FEWEST_RANGES:
        raise InputError(f"too few data: {len(samples)} ranges have a true distance, and {FEWEST_RANGES} are needed")
    samples, weights, lasting_share, correlation_time = _weigh(samples)
    bias = fit_bias(samples, weights)
    blocked = _classify(samples, bias, weights)
    los, nlos = fit_tables(bias.errors, samples.distances, weights, blocked)
    values = {"range": samples.distances + bias.errors, "rss": samples.rss, "first_path": samples.first_path}
    odds = NlosOdds(fit_rules(values, blocked, weights, _folds(samples)))
    delays = {name: delay for name, delay in zip(samples.ids, bias.delays, strict=True) if abs(delay) >= 0.001}
    lasting = lasting_share, min(correlation_time, _LONGEST_CORRELATION)
    model = ErrorModel(los, nlos, odds, bias.offset, bias.scale, delays, *lasting, np.floor(weights.sum()))
    return Learned(model, samples, bias.errors, weights, blocked)


def _weigh(samples: Samples) -> tuple[Samples, Floats, float, float]:
    """A bounded number of the samples, what each is worth, and how their errors last."""
    links = samples.links()
    order = np.lexsort((samples.times, links))
    samples, links = samples.take(order), links[order]
    lasting = persistence(links, samples.times, samples.ranges - rough_line(samples)[1] * samples.distances)
    weights = independent_shares(samples, links, *lasting)
    if len(samples) > _MOST_FITTED:
        rows = np.random.default_rng(0).choice(len(samples), _MOST_FITTED, replace=False)
        samples, weights = samples.take(rows), np.minimum(weights[rows] * len(weights) / _MOST_FITTED, 1)
    return samples, weights, *lasting


def _classify(samples: Samples, bias: Bias, weights: Floats) -> Floats:
    """Each range's probability of NLOS: its label, or else what its error and its signals say."""

    def posterior(prior: Floats | float) -> Floats:
        blocked = prior * bias.blocked
        return np.where(np.isnan(samples.nlos), blocked / (blocked + (1 - prior) * bias.clear), samples.nlos)

    blocked = posterior(0.5)
    for _ in range(20):
        blocked = posterior(np.clip(np.average(blocked, weights=weights), 1e-3, 1 - 1e-3))
    signals = {"rss": samples.rss, "first_path": samples.first_path}
    values = {"range": samples.distances} | {name: v for name, v in signals.items() if np.isfinite(v).all()}
    for _ in range(4):
        rules = [fit_rule({"range": samples.distances}, blocked, weights), fit_rule(values, blocked, weights)]
        blocked = posterior(NlosOdds(rules).probability(samples.distances, samples.rss, samples.first_path))
    return blocked


def _folds(samples: Samples) -> Floats:
    """Whole links are held out together, or stretches of time if the links are too few."""
    links = samples.links()
    if links.max() + 1 >= _FOLDS:
        return links % _FOLDS
    return samples.times.argsort(kind="stable").argsort() * _FOLDS // len(samples)
