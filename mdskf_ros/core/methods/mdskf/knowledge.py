"""What the user has said of each slot, as arrays in the site's frame."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.methods.mdskf.stacks import Selection, resized
from mdskf_ros.core.site import Site


class Knowledge:
    """NaN is unknown. `limits` (2, slots) bound the last coordinate, and `hints` (d, slots) are rough positions."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._table = np.empty((4 + site.dimensions, 0))

    def resize(self, kept: Selection, ids: list[str]) -> None:
        known = self._table[:, kept].shape[1]
        self._table = resized(self._table, kept, len(ids), np.nan)
        origin = self._site.origin
        for slot in range(known, len(ids)):
            prior = self._site.prior(ids[slot])
            self._table[:4, slot] = *(prior.height_limits - origin[-1]), prior.agility, prior.antenna_delay
            if prior.position is not None:
                given = min(len(prior.position), len(origin))
                self._table[4 : 4 + given, slot] = prior.position[:given] - origin[:given]
        self.limits, self.hints = self._table[:2], self._table[4:]
        self.hinted: Mask = ~np.isnan(self.hints[0])
        self.fixed_height: Mask = self.limits[0] == self.limits[1]
        self.any_limits = bool(np.isfinite(self.limits).any())

    def agility(self, config: TrackerConfig) -> Floats:
        return _or_else(self._table[2], config.agility)

    def delays(self, config: TrackerConfig) -> Floats:
        return _or_else(self._table[3], config.antenna_delay)


def _or_else(values: Floats, default: float | None) -> Floats:
    return values if default is None else np.where(np.isnan(values), default, values)
