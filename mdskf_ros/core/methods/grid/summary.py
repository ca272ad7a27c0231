"""From a belief to a position, a covariance and a picture."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.methods.grid.belief import Belief
from mdskf_ros.core.report import Density

MAX_CELLS = 25_000_000
_VALLEY = 0.01  # Modes are apart if the density between them falls below this share of the peak.
_RIVAL_SHARE = 0.02
_NEIGHBOURS = np.ones((3, 3))


class Summary(NamedTuple):
    position: Floats
    covariance: Floats
    several_places: bool
    several_heights: bool


def summarise(belief: Belief) -> Summary:
    """The mean of the heaviest mode, and the spread of the whole belief about that."""
    mass, centres = belief.mass, belief.centres
    places, rivals = _heaviest(mass if mass.ndim == 2 else mass.sum(axis=2))
    chosen, heights = mass if places is None else (mass.T * places.T).T, False
    if mass.ndim == 3 and mass.shape[2] > 1:
        layers, heights = _heaviest(chosen.sum(axis=(0, 1))[None])
        chosen = chosen if layers is None else chosen * layers
    points = np.empty((mass.ndim, *mass.shape))
    for k, axis in enumerate(centres):
        points[k] = axis.reshape(-1, *[1] * (mass.ndim - 1 - k))
    points = points.reshape(mass.ndim, -1)
    position = points @ chosen.ravel() / chosen.sum()
    points -= position[:, None]
    sides = np.minimum(np.subtract(belief.lattice.high, belief.lattice.low), belief.size)
    return Summary(position, points * mass.ravel() @ points.T + np.diag(sides**2 / 12 + 1e-6), rivals, heights)


def keep_mode_near(belief: Belief, hint: Floats) -> None:
    """Of the modes that the ranges allow, keep the one nearest to a rough x and y."""
    plan = belief.mass if belief.mass.ndim == 2 else belief.mass.sum(axis=2)
    labels, count = _modes(plan)
    if count > 1:
        x, y = belief.centres[:2]
        gaps = np.where(labels > 0, np.hypot(x[:, None] - hint[0], y - hint[1]), np.inf)
        mass = (belief.mass.T * (labels == labels.flat[gaps.argmin()]).T).T
        belief.mass = mass / mass.sum()


def density(belief: Belief) -> Density:
    """The belief seen from above, with its gaps filled in; on coarser cells if its modes are very far apart."""
    plan = belief.mass if belief.mass.ndim == 2 else belief.mass.sum(axis=2)
    x, y = (axis - axis[0] for axis in belief.axes[:2])
    merged = math.ceil(max(x[-1] + 1, y[-1] + 1) / math.sqrt(MAX_CELLS))
    mass = np.zeros((x[-1] // merged + 1, y[-1] // merged + 1))
    np.add.at(mass, np.ix_(x // merged, y // merged), plan)
    corner = (np.array([belief.axes[0][0], belief.axes[1][0]]) + merged / 2) * belief.size
    return Density(corner, belief.size * merged, mass)


def _modes(plan: Floats) -> tuple[np.ndarray, int]:
    return ndimage.label(plan > _VALLEY * plan.max(), _NEIGHBOURS)


def _heaviest(plan: Floats) -> tuple[Mask | None, bool]:
    """The cells of the heaviest mode (None if it is the only one), and whether another is heavy enough to matter."""
    labels, count = _modes(plan)
    if count == 1:
        return None, False
    masses = np.bincount(labels.ravel(), plan.ravel())[1:]
    best = masses.round(6).argmax()
    return labels == best + 1, bool(masses[best] < (1 - _RIVAL_SHARE) * masses.sum())
