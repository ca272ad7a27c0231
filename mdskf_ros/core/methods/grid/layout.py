"""The size of a site's cells, and how far each node's grid reaches."""

import math

import numpy as np

from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.error_model import ErrorModel
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.methods.grid.belief import Lattice
from mdskf_ros.core.methods.grid.summary import MAX_CELLS
from mdskf_ros.core.methods.node_by_node import Heights
from mdskf_ros.core.site import Site

_SMALLEST_CELL = 0.001


class Layout:
    def __init__(self, site: Site, config: TrackerConfig, model: ErrorModel) -> None:
        corners = site.beacons[:, :2].round(6) if len(site.beacons) else np.zeros((1, 2))
        margin = math.inf if config.grid_margin is None else config.grid_margin
        self._low, self._high = (corners.min(axis=0) - margin).tolist(), (corners.max(axis=0) + margin).tolist()
        self._heights = Heights(site) if site.dimensions == 3 else None
        width, depth = np.ptp(corners, axis=0) + 2 * (config.grid_margin or 0)
        self.cell = _choose_cell(width, depth, config.grid_cell, model)

    def lattice(self, node: str) -> Lattice:
        if self._heights is None:
            return Lattice(self.cell, tuple(self._low), tuple(self._high))
        bottom, top = self._heights.searched(node)
        return Lattice(self.cell, (*self._low, bottom), (*self._high, top))


def _choose_cell(width: float, depth: float, cell: float | None, model: ErrorModel) -> float:
    """Half of the error of a clear range, unless the user chose. A density over the whole site must fit in memory."""
    longest = max(width, depth)
    smallest = max(math.sqrt(width * depth / MAX_CELLS), longest / MAX_CELLS, _SMALLEST_CELL)
    if cell is None:
        error = model.los.core_width * float(model.los.stretch(np.array(longest / 4)))
        return float(f"{max(error / 2, smallest):.2g}")
    if cell < smallest:
        digit = 10 ** (math.floor(math.log10(smallest)) - 1)
        raise InputError(
            f"grid_cell {cell:g} m over {width:.0f} m × {depth:.0f} m is more than the {MAX_CELLS:,} cells "
            f"that fit in memory: set grid_cell to {math.ceil(smallest / digit - 1e-9) * digit:g} or more"
        )
    return cell
