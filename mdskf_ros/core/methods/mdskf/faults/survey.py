"""Where nodes hear few beacons, a wrong one bends the whole map, and only the whole network's shape shows which."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.mds import register
from mdskf_ros.core.methods.mdskf.faults.evidence import Frame
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.stress import Stress
from mdskf_ros.core.roster import Roster

MOST_LINKS, MOST_BEACONS = 5000, 12  # With more, the sound beacons hold the map in place.
STEPS, ROUNDS = 6, 3
STANDS_OUT = 4.0  # Times the other beacons' misfit.


def can_survey(roster: Roster, rows: Indices, dimensions: int) -> bool:
    pairs, count = roster.pairs.take(rows, axis=1), roster.beacon_count
    degrees = np.bincount(pairs.ravel(), minlength=len(roster.ids))
    to_beacons = np.count_nonzero((pairs[0] < count) & (pairs[1] >= count))
    rigid = np.count_nonzero(degrees[:count] > dimensions + 1)
    few_heard = to_beacons < 3 * np.count_nonzero(degrees[count:])
    return bool(few_heard and len(rows) <= MOST_LINKS and 4 <= rigid <= MOST_BEACONS)


def survey(filter: Filter, roster: Roster, rows: Indices) -> Generator[None, None, tuple[int, Frame] | None]:
    """The beacon that the shape fits worst, and the nodes as the other beacons place them. None if none stands out."""
    frame, network, beacons = Frame.of(filter, roster), filter.network(rows), filter.state.beacons.T
    size, d = network.size, len(network.points)
    limits = np.repeat([[-np.inf], [np.inf]], size, axis=1)
    for _ in range(STEPS):
        yield
        stress = Stress(network, np.ones(size, bool), np.zeros(size, np.intp), limits)
        network = replace(network, points=stress.minimise([network.points], ROUNDS)[0])
    heard = np.flatnonzero(np.bincount(network.pairs.ravel(), minlength=size)[: len(beacons)] > d + 1)
    maps = []
    for beacon in heard:
        yield
        maps.append(_placed_by(network.points.T, beacons, heard[heard != beacon]))
    misses = np.array([np.linalg.norm(points[heard] - beacons[heard], axis=1) for points in maps])
    others = np.sqrt(((misses**2).sum(axis=1) - misses.diagonal() ** 2) / (len(heard) - 1))
    best = others.argmin()
    if misses[best, best] < STANDS_OUT * others[best]:
        return None
    frame.kinematics[0] = maps[best][len(beacons) :].T
    return int(heard[best]), frame


def _placed_by(shape: Floats, beacons: Floats, used: Indices) -> Floats:
    """The `shape` (slots, d), scaled and moved onto the `used` beacons."""
    shape = shape * np.sqrt((beacons[used].var(axis=0).sum() + 1e-9) / (shape[used].var(axis=0).sum() + 1e-9))
    return register(shape[used], beacons[used], np.ones(len(used)))(shape)
