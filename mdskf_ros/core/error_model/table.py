"""The density of the range error for one class of links."""

from functools import cached_property
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model.curve import curve, number
from mdskf_ros.core.errors import InputError

_SUBDIVISIONS = 4
_GAUSSIAN_EDGES = np.array([0.3, 0.7, 0.93])
_FIT_STEPS = 60


class ErrorTable:
    """`rows` of (error in metres, density), straight between rows, zero outside them, and normalised here.

    They describe a short link. At distance d every error is `stretch(d)` = √(1 + (growth·d)²) times as large.
    """

    def __init__(self, rows: Any, growth: float = 0.0) -> None:
        self.errors, self.densities = curve("a density table", rows)
        self.growth = number("growth", growth, 0, 1e3)
        if self.densities.min() < 0 or self.densities.max() < 1e-12:
            raise InputError("a density table must hold no negative density, and some that is positive")
        steps = np.arange((len(self.errors) - 1) * _SUBDIVISIONS + 1) / _SUBDIVISIONS
        self._edges = np.interp(steps, np.arange(len(self.errors)), self.errors)
        self._centres, self._widths = (self._edges[1:] + self._edges[:-1]) / 2, np.diff(self._edges)
        masses = np.interp(self._centres, self.errors, self.densities) * self._widths
        self._area = masses.sum()
        self._masses = masses / self._area
        self._cumulative = np.r_[0, self._masses.cumsum()]
        self.mean = float(self._masses @ self._centres)
        self.deviation = float(np.sqrt(self._masses @ ((self._centres - self.mean) ** 2 + self._widths**2 / 12)))
        low, high = self.quantile(np.array([0.25, 0.75]))
        self.core_width = float(high - low) / 1.349  # A Gaussian's deviation from its quartiles.

    def stretch(self, distances: Floats) -> Floats:
        return np.sqrt(1 + (self.growth * distances) ** 2)

    def quantile(self, shares: Floats) -> Floats:
        return np.interp(shares, self._cumulative, self._edges)

    def rank(self, errors: Floats, distances: Floats) -> Floats:
        """The share of errors at these distances that are below `errors`."""
        return np.interp(errors / self.stretch(distances), self._edges, self._cumulative)

    def density(self, errors: Floats, distances: Floats, blur: Floats | float | None = None) -> Floats:
        """The density of `errors` at these true distances; with `blur`, its mean over errors ± blur."""
        stretch = self.stretch(distances) if self.growth else 1.0
        if blur is None:
            return np.interp(errors / stretch, self.errors, self.densities, 0, 0) / (stretch * self._area)
        above = np.interp((errors + blur) / stretch, self._edges, self._cumulative)
        below = np.interp((errors - blur) / stretch, self._edges, self._cumulative)
        return (above - below) / (2 * blur)

    @cached_property
    def gaussians(self) -> Floats:
        """Weights, means and variances (3, 4) of the Gaussians whose sum is nearest to the table, fitted by EM.

        A Kalman filter must convolve the table with its own uncertainty, which these make exact and cheap.
        """
        bands = np.searchsorted(_GAUSSIAN_EDGES, self._cumulative[:-1] + self._masses / 2)
        shares = (bands == np.arange(len(_GAUSSIAN_EDGES) + 1)[:, None]) + 1e-6
        for _ in range(_FIT_STEPS):
            masses = shares * (self._masses / shares.sum(axis=0))
            weights = masses.sum(axis=1, keepdims=True)
            means = masses @ self._centres[:, None] / weights
            squares = (self._centres - means) ** 2 + self._widths**2 / 12
            variances = (masses * squares).sum(axis=1, keepdims=True) / weights
            shares = weights * np.exp(-0.5 * squares / variances) / np.sqrt(variances) + 1e-200
        return np.hstack((weights, means, variances)).T
