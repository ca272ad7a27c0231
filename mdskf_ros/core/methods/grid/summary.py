"""From a belief to a position, a covariance and a picture."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.grid.belief import Belief
from mdskf_ros.core.report import Density

MAX_CELLS = 25_000_000
_VALLEY = 0.01  # Modes are apart if the density between them falls below this share of the peak.
_SADDLE = 0.3
_RIVAL_SHARE = 0.02
_SWITCH_ODDS = 5.0


class Summary(NamedTuple):
    position: Floats
    covariance: Floats
    several_places: bool
    several_heights: bool


def summarise(belief: Belief, last: Floats | None) -> Summary:
    """The mean of one mode, and the spread of the whole belief about that. `last` is the position given before."""
    mass, centres = belief.mass, belief.centres
    places, rivals = _choose(_from_above(belief), centres[:2], None if last is None else last[:2])
    chosen, heights = mass if places is None else (mass.T * places.T).T, False
    if mass.ndim == 3 and mass.shape[2] > 1:
        layers, heights = _choose(chosen.sum(axis=(0, 1)), centres[2:], None if last is None else last[2:])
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
    labels, count = _modes(_from_above(belief))
    if count > 1:
        mass = (belief.mass.T * (labels == _nearest(labels, belief.centres[:2], hint)).T).T
        belief.mass = mass / mass.sum()


def density(belief: Belief) -> Density:
    """The belief seen from above, with its gaps filled in; on coarser cells if its modes are very far apart."""
    x, y = (axis - axis[0] for axis in belief.axes[:2])
    merged = math.ceil(max(x[-1] + 1, y[-1] + 1) / math.sqrt(MAX_CELLS))
    mass = np.zeros((x[-1] // merged + 1, y[-1] // merged + 1))
    np.add.at(mass, np.ix_(x // merged, y // merged), _from_above(belief))
    corner = (np.array([belief.axes[0][0], belief.axes[1][0]]) + merged / 2) * belief.size
    return Density(corner, belief.size * merged, mass)


def _from_above(belief: Belief) -> Floats:
    return belief.mass if belief.mass.ndim == 2 else belief.mass.sum(axis=2)


def _modes(mass: Floats) -> tuple[Indices, int]:
    peak, neighbours = mass.max(), np.ones((3,) * mass.ndim)
    labels, count = ndimage.label(mass > _VALLEY * peak, neighbours)
    middle = tuple(round(float((axis * mass).sum() / mass.sum())) for axis in np.ix_(*map(np.arange, mass.shape)))
    if count == 1 and mass[middle] < _SADDLE * peak:
        # A blocked link's long tail can join two peaks by a ridge, and their mean is then neither.
        tops, count = ndimage.label(mass > _SADDLE * peak, neighbours)
        labels *= tops[tuple(ndimage.distance_transform_edt(tops == 0, return_distances=False, return_indices=True))]
    return labels, count


def _nearest(labels: Indices, centres: list[Floats], point: Floats) -> int:
    squares = sum((axis - value) ** 2 for axis, value in zip(np.ix_(*centres), point, strict=True))
    return labels.flat[np.where(labels > 0, squares, np.inf).argmin()]


def _choose(mass: Floats, centres: list[Floats], last: Floats | None) -> tuple[Mask | None, bool]:
    """The cells of one mode (None if it is the only one), and whether the others are heavy enough to matter.

    It is the heaviest, but the one at `last` is favoured, so that the position does not hop between equals.
    """
    labels, count = _modes(mass)
    if count == 1:
        return None, False
    masses = np.bincount(labels.ravel(), mass.ravel())[1:]
    scores = masses.round(6)
    if last is not None:
        scores[_nearest(labels, centres, last) - 1] *= _SWITCH_ODDS
    best = scores.argmax()
    return labels == best + 1, bool(masses[best] < (1 - _RIVAL_SHARE) * masses.sum())
