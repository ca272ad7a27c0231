"""The published filter exactly as the paper writes it, with N² × N² matrices. `gram_kf` is checked against this."""

import numpy as np

from mdskf_ros.core.arrays import Floats


class LiteralFilter:
    """The first points of each snapshot are the `beacons` (k, d). It shares no code with the product."""

    def __init__(self, beacons: Floats, size: int, gamma: float, sigma_w: float) -> None:
        self.beacons, self.gamma = beacons, gamma
        self.centring = np.eye(size) - 1 / size
        self.kronecker = np.kron(self.centring, self.centring)  # Λ
        self.walk = sigma_w**2 * np.eye(size**2)  # Q
        self.state: Floats | None = None
        self.covariance = np.zeros_like(self.walk)

    def update(self, distances: Floats) -> Floats:
        """Every point's position (n, d) after one more snapshot (n, n)."""
        ranges = distances.ravel()
        measured = -0.5 * self.kronecker @ ranges**2  # Eq. 18
        psi, xi = ranges, (ranges / self.gamma) ** 2  # The diagonals of eq. 17
        noise = (self.kronecker * (psi * xi * psi)) @ self.kronecker  # Eq. 22
        if self.state is None:
            self.state, self.covariance = measured, noise
        else:
            predicted = self.covariance + self.walk  # Eq. 11, with F = I
            gain = np.linalg.solve(predicted + noise, predicted).T  # Eq. 12, with H = I
            self.state = self.state + gain @ (measured - self.state)
            self.covariance = (np.eye(len(gain)) - gain) @ predicted

        count, dimensions = self.beacons.shape
        values, vectors = np.linalg.eigh(self.state.reshape(distances.shape))
        points = vectors[:, -dimensions:] * np.sqrt(values[-dimensions:].clip(0))  # Eq. 5
        centre, beacon_centre = points[:count].mean(axis=0), self.beacons.mean(axis=0)
        left, _, right = np.linalg.svd((self.beacons - beacon_centre).T @ (points[:count] - centre))
        return (points - centre) @ (left @ right).T + beacon_centre  # Eq. 24 and 25
