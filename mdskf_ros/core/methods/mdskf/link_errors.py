"""How far to trust each link: its white noise, the error that lasts on it, and outliers."""

import math
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.measurement import Fit
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import ALL, Selection, resized
from mdskf_ros.core.roster import Roster

# A share is of a variance, and a time is in seconds. A link's lasting error is its residual smoothed so:
LASTING_TIME, LASTING_LEAST_RATE, LASTING_FADE_TIME = 0.7, 0.2, 20.0
SHORT_SHARE = 0.04  # A link that stays too short is rarely at fault: walls only add.
COMMON_SHARE, COMMON_TIME = 0.07, 3.0
LEAST_LASTING = 0.035  # m. No radio is better than this, however smooth its output.
CORRELATION_TIME = 0.2  # Far less than errors really last, since the output's floor allows for the rest.
RETURN_AFTER, RETURN_MEMORY, RETURN_FADE_TIME, RETURN_SHARE = 5.0, 30.0, 200.0, 6.0
# A fit absorbs lasting errors, so some are assumed: in full up to this many links an unknown, and less beyond.
WHITE_SHARE, HIDING = 0.85, 2.0
LONG_FREEDOM, SHORT_FREEDOM = 1.5, 20.0  # Of the Student t that weighs ranges which are too long or too short.
NOISE_SAMPLE = 2000  # Ranges at a time, which are plenty to learn two numbers from.
TELLING = 0.5  # The share of its error that an update must leave in a residual for that to count in full.
STARTLING, WILD = 6.0, 100.0  # Squared deviations.
# The floor's shares of a link's own lasting error, of the common one and of white noise, and its least size in m.
FLOOR_OWN, FLOOR_COMMON, FLOOR_WHITE, FLOOR_LEAST = 0.3, 1.4, 0.1, 0.025

_FIRST = np.array([[np.nan], [0.0], [-np.inf], [1.0], [np.nan]])


class LinkErrors:
    """One entry for each row of the roster.

    `residuals` is each link's newest, after the update; `lasting` is its smoothed residual, and `common` the usual
    size of that over all links. `distrust` is a variance added for a known fault, and `muted` links are of no use.
    """

    def __init__(self, noise: WhiteNoise) -> None:
        self.noise, self.common, self._on_return = noise, 0.0, 0.0
        self.startled, self.hidden = False, 1.0
        self._log: list[tuple[Floats, ...]] = []
        self._leverage, self._time = 0.0, -math.inf
        self._table, self._variances, self.distrust = np.empty((len(_FIRST), 0)), np.empty((2, 0)), np.empty(0)
        self.muted = np.empty(0, bool)
        self.resize(ALL, np.empty(0))

    def resize(self, kept: Selection, ranges: Floats) -> None:
        """Keep some rows and add new ones, to match the roster's newest `ranges`."""
        if kept is not ALL:
            self._log.clear()
        new = slice(self._table[0, kept].size, None)
        self._variances = resized(self._variances, kept, len(ranges), 0.0)
        self._table = resized(self._table, kept, len(ranges), _FIRST)
        self.distrust = resized(self.distrust, kept, len(ranges), 0.0)
        self.muted = resized(self.muted, kept, len(ranges), False)
        self.residuals, self.lasting, self._heard, self.gaps, self.distances = self._table
        self.distances[new] = ranges[new]
        self.refresh(new)

    def forget(self, rows: Selection) -> None:
        """These links' residuals were against a position that has been given up."""
        self._log.clear()
        self._table[:2, rows] = _FIRST[:2]
        self.refresh()

    def forget_common(self) -> None:
        """What all links seemed to share came from a fault that has been repaired."""
        self.common = self._on_return = 0.0

    def bias_shares(self) -> tuple[float, float]:
        """How much of the usual prior variance is left for the site's biases, and for the nodes' own delays."""
        return 1.0, 1.0

    def corrected(self, links: Links) -> Floats:
        """The ranges for the filter to fit."""
        return links.distances

    def newest(self, roster: Roster, rows: Indices) -> Floats:
        """As `corrected`, for these rows' newest ranges."""
        return roster.pair_range.take(rows)

    def deviations(self, distances: Any) -> Any:
        """How far off a sound range may be at these distances, whatever the link."""
        return self.noise.deviations(distances) + 2 * LEAST_LASTING

    def variances(self, links: Links, fit: Fit, predicted: Floats) -> Floats:
        """The variance to give each range, whose prediction has the variance `predicted`."""
        expected, variances = self._variances[0].take(links.rows), self._variances[1].take(links.rows)
        if links.variances is not None:
            expected, variances = np.fmax(expected, links.variances), np.fmax(variances, links.variances)
        squares = fit.residuals * fit.residuals
        surprise = squares / (expected + predicted)
        worst = surprise.item(surprise.argmax())
        self.startled |= worst > STARTLING
        if worst > 1:
            tails = np.where(fit.residuals > 0, 1 / (LONG_FREEDOM + 1), 1 / (SHORT_FREEDOM + 1))
            variances *= 1 + tails * np.maximum(surprise - 1, 0.0)
        if worst > WILD:
            variances += squares * (surprise > WILD)
        return variances

    def note(self, fit: Fit, residuals: Floats, leverage: float, bent: Mask | None) -> None:
        """Keep what an update left over, for `learn`. A `bent` range's residual says nothing of the radio."""
        rows = fit.layout.rows
        entry = rows, residuals, self.residuals.take(rows), fit.distances
        self.residuals[rows] = residuals
        if bent is None or not bent.all():
            self._log.append(entry if bent is None else tuple(array[~bent] for array in entry))
            self._leverage += leverage

    def learn(self, time: float, unknowns: int) -> None:
        """`unknowns` is how many coordinates the ranges have had to fix."""
        if not self._log:
            return
        rows, residuals, previous, distances = map(np.concatenate, zip(*self._log, strict=True))
        kept = math.sqrt(max(1 - self._leverage / len(self._log), 0.1))
        self._log.clear()
        self._leverage = 0.0
        self.distances[rows] = distances
        deviations = self.noise.deviations(distances)

        # The mean size of the difference of two Gaussians is 1.128 deviations.
        sample = slice(None, None, 1 + len(rows) // NOISE_SAMPLE)
        sizes = np.minimum(np.abs(residuals[sample] - previous[sample]) / (1.128 * kept), 4 * deviations[sample])
        if (stepped := sizes >= 0).any():
            worth = min(kept * kept / TELLING, 1.0) ** 2
            self.noise.learn(sizes[stepped], distances[sample][stepped], deviations[sample][stepped], worth)

        returned = np.isfinite(heard := self._heard.take(rows)) & (heard < time - RETURN_AFTER)
        self._on_return *= math.exp((self._time - time) / RETURN_FADE_TIME)
        if returned.any():
            self._learn_on_return(residuals[returned], deviations[returned])

        lasting = self.lasting.take(rows)
        limit = 9 * (deviations + np.abs(lasting))
        steps = np.minimum(np.maximum(residuals - lasting, -limit), limit)
        self._learn_lasting(
            time, np.bincount(rows, minlength=len(self.lasting)), np.bincount(rows, steps, len(self.lasting))
        )
        sizes = np.minimum(np.abs(self.lasting.take(rows)), 3 * (self.common + deviations))
        self.common -= (1.25 * sizes.sum() / len(sizes) - self.common) * math.expm1((self._time - time) / COMMON_TIME)
        self.hidden = min(HIDING * unknowns / np.count_nonzero(self._heard > time - 2.0), 1.0)
        self._time = time
        self.refresh()

    def any_off(self, deviations: float) -> bool:
        """False only if every link's newest residual is within this many `deviations`."""
        return bool(np.count_nonzero(np.abs(self.residuals) > deviations * self.deviations(0.0)))

    def usual(self, rows: Indices) -> Floats:
        """The deviation that is expected of these links' residuals."""
        return np.sqrt(self._variances[0].take(rows))

    def floor(self) -> Floats:
        """The variance of each link's error that no amount of averaging removes."""
        white = self.noise.deviations(self.distances) ** 2
        shared = FLOOR_COMMON * max(self.common, self._on_return) ** 2 + FLOOR_LEAST**2
        return FLOOR_OWN * self.lasting**2 + FLOOR_WHITE * white + shared + self.distrust

    def nlos_probability(self) -> Floats:
        """Rises from 0 to 1 as a link's lasting excess passes three times the usual error."""
        excess = np.maximum(self.lasting, 0.0) / (3 * (self.noise.deviations(self.distances) + LEAST_LASTING))
        return excess**4 / (1 + excess**4)

    def refresh(self, rows: slice = ALL) -> None:
        """Work out each link's variances ahead of its next ranges."""
        white, own = self.noise.deviations(self.distances[rows]) ** 2, self.lasting[rows]
        lasting = own * np.maximum(own, 0.0) + SHORT_SHARE * np.minimum(own, 0.0) ** 2 + self.distrust[rows]
        if not self.noise.pinned:
            seen = COMMON_SHARE * self.common**2 + RETURN_SHARE * self._on_return**2
            lasting += (self.hidden * WHITE_SHARE) * white + (self.hidden * LEAST_LASTING**2 + seen)
        expected = np.add(white, lasting, out=self._variances[0, rows])
        # Ranges that come faster than an error changes repeat it, and are worth less each.
        np.add(expected, lasting * CORRELATION_TIME / self.gaps[rows], out=self._variances[1, rows])

    def _learn_on_return(self, residuals: Floats, deviations: Floats) -> None:
        """With few links a fit hides their lasting errors. A link that is back from a pause shows its own.

        Only the short side is measured, which blocked links leave alone.
        """
        sizes = 2.5 * np.clip(-residuals, 0.0, 3 * (self._on_return + deviations + LEAST_LASTING)) - deviations
        self._on_return -= (sizes.mean() - self._on_return) * math.expm1(-len(sizes) / RETURN_MEMORY)
        self._on_return = max(self._on_return, 0.0)

    def _learn_lasting(self, time: float, counts: Indices, steps: Floats) -> None:
        heard = counts > 0
        elapsed, some = time - self._heard, np.maximum(counts, 1)
        gaps = np.minimum(np.maximum(elapsed / some, 1e-3), 1e3)
        rates = np.maximum(-np.expm1(gaps * (-1 / LASTING_TIME)), LASTING_LEAST_RATE)
        self.lasting += (1 - (1 - rates) ** counts) * steps / some
        self.lasting *= np.where(heard, 1.0, math.exp((self._time - time) / LASTING_FADE_TIME))
        np.copyto(self.gaps, gaps, where=heard)
        self._heard[heard] = time
