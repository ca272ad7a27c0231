"""The tracker's output."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask


class Status(IntEnum):
    """How far a node's x and y can be trusted. The values are the constants of the Track message."""

    LOST = 0
    TRACKED = 1
    COASTING = 2
    AMBIGUOUS = 3


STATUS_NAMES = np.array([status.name.lower() for status in Status])


@dataclass(eq=False)
class Estimate:
    """Every known node at `time`, sorted by id, beacons left out. A lost node's numbers are NaN.

    With n nodes in d dimensions, `positions` and `velocities` are (n, d) and their covariances (n, d, d).
    A method that does not estimate velocity gives zeros with a wide covariance.
    """

    time: float
    ids: tuple[str, ...]
    positions: Floats
    velocities: Floats
    covariances: Floats
    velocity_covariances: Floats
    status_codes: Indices
    height_ambiguous: Mask
    last_ranged: Floats

    @property
    def status(self) -> Indices:
        """Each node's status as text: tracked, coasting, ambiguous or lost."""
        return STATUS_NAMES[self.status_codes]
