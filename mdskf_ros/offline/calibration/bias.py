"""Separates the radios' steady bias from the overestimates that obstacles add.

The mean error cannot: it holds both. But obstacles only ever lengthen a range, so the errors are a peak (LOS) with a
tail on one side (NLOS). EM fits that shape, and the peak's place is the bias.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.errors import InputError
from mdskf_ros.offline.calibration.samples import Samples, places_seen

# Gaussians in units of the LOS noise: two for the peak, then a ladder of ever longer overestimates.
_RUNGS = 2.5 * 2.0 ** np.arange(9)
_MEANS = np.r_[0, 0, _RUNGS][:, None]
_VARIANCES = np.r_[1, 9, 1 + (0.4 * _RUNGS) ** 2][:, None]
_PEAK = 2
_WILD_DENSITY = 1e-6
_STEPS = 50
_LEAST_NOISE = 0.002
_SCALE_DEVIATION = 0.1
_SCALE_LIMITS = (0.2, 5.0)
_OBSTACLE_SCALE_DEVIATION = 0.02
_USUAL_DELAY, _USUAL_DELAY_WORTH = 0.7, 4.0  # In units of the LOS noise, and in radios.
_FEWEST_PLACES = 3
_OBSTACLES, _DELAYS = slice(2, 4), slice(4, None)  # Columns of the design.
_EVIDENCE_FOR_GROWTH = 3.0  # Log likelihood ratio.


@dataclass(frozen=True)
class Bias:
    """`errors` is what the bias leaves of each range's error; `clear` and `blocked` are its density in each class."""

    offset: float
    scale: float
    delays: Floats
    errors: Floats
    clear: Floats
    blocked: Floats


def rough_line(samples: Samples) -> tuple[float, float]:
    """Offset and scale from the median slope between near and far ranges, which wild ones do not move."""
    order = samples.distances.argsort(kind="stable")
    near, far = order[: len(order) // 2], order[len(order) - len(order) // 2 :]
    run, rise = samples.distances[far] - samples.distances[near], samples.ranges[far] - samples.ranges[near]
    apart = run > 0.2 * np.median(samples.distances)
    scale = float(np.median(rise[apart] / run[apart])) if apart.mean() > 0.5 else 1.0
    if not _SCALE_LIMITS[0] < scale < _SCALE_LIMITS[1]:
        raise InputError(
            f"the ranges grow by {scale:.3g} for each metre of true distance: "
            "check that they are in metres, and that the truth and beacons belong to them"
        )
    return float(np.quantile(samples.ranges - scale * samples.distances, 0.25)), scale


def fit_bias(samples: Samples, weights: Floats) -> Bias:
    offset, scale = rough_line(samples)
    distances, design = samples.distances, _design(samples)
    excess = samples.ranges - distances
    terms = np.r_[offset, scale - 1, 0, 0, np.zeros(len(samples.ids))]
    errors = excess - design @ terms
    noise = np.full(len(samples), max(np.quantile(np.abs(errors), 0.4), _LEAST_NOISE))
    delay_variance = float(noise[0]) ** 2
    mix = np.r_[0.45, 0.05, np.full(len(_RUNGS), 0.5 / len(_RUNGS))][:, None]
    for _ in range(_STEPS):
        shares = mix * _gaussians(errors / noise)
        shares[_PEAK:] *= samples.nlos != 0
        shares *= weights / (shares.sum(axis=0) + _WILD_DENSITY)
        mix = shares.sum(axis=1, keepdims=True) + 0.02
        mix /= mix.sum()
        pulls = shares / _VARIANCES
        precision = pulls.sum(axis=0) + 1e-12
        aim = excess - noise * (pulls * _MEANS).sum(axis=0) / precision
        terms, delay_variance = _solve(design, aim, precision / noise**2, delay_variance, float(np.median(noise)))
        errors = excess - design @ terms
        peak = shares[:_PEAK].sum(axis=0) + 1e-12
        squares = pulls[:_PEAK].sum(axis=0) * errors**2 / peak
        size, growth = fit_growth(squares, distances, peak, power=2)
        noise = np.maximum(size * np.hypot(1, growth * distances), _LEAST_NOISE)
    errors = errors + design[:, _OBSTACLES] @ terms[_OBSTACLES]
    parts = mix * _gaussians(errors / noise)
    clear = parts[:_PEAK].sum(axis=0) / mix[:_PEAK].sum() + _WILD_DENSITY * (errors <= 0)
    blocked = parts[_PEAK:].sum(axis=0) / mix[_PEAK:].sum() + _WILD_DENSITY * (errors > 0)
    scale = float(np.clip(1 + terms[1], *_SCALE_LIMITS))
    return Bias(float(terms[0]), scale, terms[_DELAYS], errors / scale, clear, blocked)


def fit_growth(sizes: Floats, distances: Floats, weights: Floats, power: int) -> tuple[float, float]:
    """The a and g for which `sizes`, each |error|^power, are likeliest if errors are about a·√(1 + (g·distance)²).

    Growth needs evidence, and is never so fast that it promises much less error below the distances seen.
    """
    growths = np.r_[0, 0.6 ** np.arange(10) / max(np.quantile(distances, 0.05), 0.5)]
    # The sums below need only distance to a few percent, and binning makes them cheap.
    bins = (20 * np.log1p(distances)).astype(np.intp)
    counts, totals = np.bincount(bins, weights), np.bincount(bins, weights * sizes)
    stretch = np.hypot(1, growths[:, None] * np.expm1((np.arange(len(counts)) + 0.5) / 20))
    means = stretch**-power @ totals / counts.sum() + 1e-12
    costs = counts.sum() * np.log(means) / power + np.log(stretch) @ counts + _EVIDENCE_FOR_GROWTH * (growths > 0)
    best = costs.argmin()
    return float(means[best] ** (1 / power)), float(growths[best])


def _gaussians(units: Floats) -> Floats:
    return np.exp(np.maximum(-0.5 * (units - _MEANS) ** 2 / _VARIANCES, -60)) / np.sqrt(2 * np.pi * _VARIANCES)


def _design(samples: Samples) -> sparse.csr_matrix:
    """Columns for the offset and the scale, the same two for ranges labelled NLOS, and each radio's delay.

    The second pair keeps what every wall adds out of the radios' bias. A beacon heard at only one or two distances
    gets no delay, which could not be told from those links' own errors. Nor does a node that stands still, whose id
    may well name a surveyed point and not a radio.
    """
    count, rows, links = len(samples), np.arange(len(samples)), samples.links()
    ends = np.r_[samples.sources, samples.targets]
    varied = places_seen(ends, np.tile(samples.distances, 2), len(samples.ids)) >= _FEWEST_PLACES
    changing = places_seen(links, samples.distances)[links] >= _FEWEST_PLACES
    moved = np.bincount(ends, np.tile(changing, 2), len(samples.ids)) > 0
    has_delay = (moved | (varied & np.isin(samples.ids, samples.beacon_ids))).astype(float)
    radios = sparse.csr_matrix((has_delay[ends], (np.r_[rows, rows], ends)), (count, len(samples.ids)))
    radios.eliminate_zeros()
    line = np.c_[np.ones(count), samples.distances]
    return sparse.hstack((sparse.csr_matrix(np.c_[line, line * (samples.nlos == 1)[:, None]]), radios), format="csr")


def _solve(
    design: sparse.csr_matrix, aim: Floats, precision: Floats, delay_variance: float, noise: float
) -> tuple[Floats, float]:
    """Weighted least squares with delays shrunk towards zero, and the variance of delays that this suggests."""
    weighted = design.T @ sparse.diags(precision)
    normal = weighted @ design
    prior = np.full(design.shape[1], 1 / delay_variance)
    prior[: _DELAYS.start] = 1e-9, _SCALE_DEVIATION**-2, noise**-2, _OBSTACLE_SCALE_DEVIATION**-2
    terms = spsolve((normal + sparse.diags(prior)).tocsc(), weighted @ aim)
    evidence = normal.diagonal()[_DELAYS]
    determined = np.sum(evidence / (evidence + prior[_DELAYS]))
    squares = terms[_DELAYS] @ terms[_DELAYS] + _USUAL_DELAY_WORTH * (_USUAL_DELAY * noise) ** 2
    return terms, float(squares / (determined + _USUAL_DELAY_WORTH))
