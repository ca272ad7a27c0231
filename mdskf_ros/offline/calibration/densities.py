"""Smooth density tables from weighted errors."""

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model import ErrorTable, builtin_model
from mdskf_ros.offline.calibration.bias import fit_growth

_STEP = 0.15
_REACH = (-4.5, 7.5)
_BUILTIN_WORTH = 2.0  # Independent ranges.
_LEAST_WIDTH = 0.002


def fit_tables(errors: Floats, distances: Floats, weights: Floats, blocked: Floats) -> tuple[ErrorTable, ErrorTable]:
    """The LOS and the NLOS table. `blocked` is the probability that each error belongs to the second."""
    clear_weights, blocked_weights = weights * (1 - blocked) + 1e-12, weights * blocked + 1e-12
    noise = max(1.48 * _quantile(np.abs(errors), clear_weights, 0.5), _LEAST_WIDTH)
    typical = np.median(distances)
    builtin, tables = builtin_model(1.0), []
    for shares, fallback in ((clear_weights, builtin.los), (blocked_weights, builtin.nlos)):
        sizes = np.minimum(np.abs(errors), _quantile(np.abs(errors), shares, 0.98))
        growth = fit_growth(sizes, distances, shares, power=1)[1]
        unit = noise / np.hypot(1, growth * typical)
        units, density = _smooth(errors / np.hypot(1, growth * distances) / unit, shares)
        # The built-in shape fills in what the data are too few to show, and keeps every row above zero.
        unseen = fallback.density(units, np.zeros(1)) + 0.01 / (1 + units**2)
        density = (density + _BUILTIN_WORTH * unseen) / (shares.sum() + _BUILTIN_WORTH)
        tables.append(ErrorTable(np.c_[unit * units, density / unit], growth))
    return tables[0], tables[1]


def _smooth(units: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A kernel estimate on an asinh axis: fine in the peak, and ever broader in the tails, where errors are few."""
    axis, places = np.arange(_REACH[0], _REACH[1] + _STEP / 2, _STEP), np.arcsinh(units)
    quartiles = _quantile(places, weights, 0.75) - _quantile(places, weights, 0.25)
    bandwidth = max(max(quartiles / 1.349, 0.5) * max(weights.sum(), 1) ** -0.2, _STEP)  # Silverman's rule.
    kernels = np.exp(np.maximum(-0.5 * ((axis[:, None] - places) / bandwidth) ** 2, -60))
    return np.sinh(axis), kernels @ weights / (bandwidth * np.sqrt(2 * np.pi) * np.cosh(axis))


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = values.argsort()
    return float(np.interp(share * weights.sum(), weights[order].cumsum(), values[order]))
