"""The Kalman filter behind the fusion.

The turn from the odometry frame to the map is held as a free complex number, the rotor, whose modulus is the
odometry's scale. The antenna's motion is linear in it, so the filter needs no first guess of the heading.

The tracker's positions are already filtered, and their errors last. Taking them as independent would make the filter
far too sure, so their error is part of the state: a brief and a lasting Gauss-Markov process, in units of the
covariance that the tracker reports.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.odometry.path import Waypoint

ANTENNA, ROTOR, _BRIEF, _LASTING = slice(0, 2), slice(2, 4), slice(6, 8), slice(8, 10)
# Heading error for each metre driven (unequal wheels) and for each radian turned (a wrong wheel base).
_VEER, _OVERTURN = 4, 5
_SIZE = 10
_EYE = np.eye(2)

# Shares of the reported covariance, and correlation times in seconds.
_WHITE_SHARE, _BRIEF_SHARE, _LASTING_SHARE = 0.1, 0.6, 0.3
_BRIEF_TIME, _LASTING_TIME = 0.7, 15.0
# Standard deviations: of a standing robot's creep in one second, and of the calibration's change in one metre.
_CREEP = 0.002
_CALIBRATION_WALK = 0.05


@dataclass(frozen=True)
class Belief:
    """The state at the waypoint `at`. `drift` is the odometry's relative error, 0.02 for 2%."""

    at: Waypoint
    mean: Floats
    covariance: Floats
    drift: float

    @classmethod
    def start(cls, at: Waypoint, antenna: complex, covariance: Floats, drift: float) -> Belief:
        """A known position, and any heading."""
        variances = np.array([0, 0, 0.5, 0.5, drift**2, drift**2, 1, 1, 1, 1], float)
        return cls(at, np.zeros(_SIZE), np.diag(variances), drift).replaced(ANTENNA, antenna, covariance)

    @property
    def antenna(self) -> complex:
        return complex(*self.mean[ANTENNA])

    @property
    def rotor(self) -> complex:
        return complex(*self.mean[ROTOR])

    @property
    def heading_variance(self) -> float:
        if abs(self.rotor) < 0.1:
            return math.inf
        across = pair(1j / self.rotor.conjugate())
        return float(across @ self.covariance[ROTOR, ROTOR] @ across)

    def replaced(self, part: slice, value: complex, covariance: Floats) -> Belief:
        """With the antenna or the rotor known afresh."""
        mean, joint = self.mean.copy(), self.covariance.copy()
        joint[part], joint[:, part] = 0, 0
        mean[part], joint[part, part] = pair(value), covariance
        return Belief(self.at, mean, joint, self.drift)

    def widened(self, angle: float) -> Belief:
        """With the heading less sure, by this standard deviation."""
        across = pair(1j * angle * self.rotor)
        return self.replaced(ROTOR, self.rotor, self.covariance[ROTOR, ROTOR] + np.outer(across, across))

    def moved(self, to: Waypoint) -> Belief:
        """After the odometry's step from `at` to `to`."""
        step, turn, seconds = to.antenna - self.at.antenna, to.yaw - self.at.yaw, abs(to.time - self.at.time)
        forward = ((to.base - self.at.base) * cmath.rect(1, -(to.yaw + self.at.yaw) / 2)).real
        half_slip = cmath.rect(1, (self.mean[_VEER] * forward + self.mean[_OVERTURN] * turn) / 2)
        shift, rotor = self.rotor * half_slip * step, self.rotor * half_slip**2
        brief, lasting = math.exp(-seconds / _BRIEF_TIME), math.exp(-seconds / _LASTING_TIME)

        jacobian = np.diag([1, 1, 1, 1, 1, 1, brief, brief, lasting, lasting])
        mean = jacobian @ self.mean
        mean[ANTENNA] += pair(shift)
        mean[ROTOR] = pair(rotor)
        jacobian[ANTENNA, ROTOR], jacobian[ROTOR, ROTOR] = _multiplier(half_slip * step), _multiplier(half_slip**2)
        per_slip = np.array([-shift.imag / 2, shift.real / 2, -rotor.imag, rotor.real])
        jacobian[:4, _VEER], jacobian[:4, _OVERTURN] = per_slip * forward, per_slip * turn

        wander = self.drift**2 * (abs(step) + abs(turn))
        place, walk = wander + _CREEP**2 * seconds, wander * _CALIBRATION_WALK**2
        noise = np.diag([place] * 2 + [walk] * 4 + [1 - brief**2] * 2 + [1 - lasting**2] * 2)
        noise[:4, :4] += wander / 2 * np.outer(per_slip, per_slip)
        return Belief(to, mean, jacobian @ self.covariance @ jacobian.T + noise, self.drift)

    def in_turned_frame(self, at: Waypoint) -> Belief:
        """The same pose in the map, when the odometry has jumped to calling it `at`."""
        jacobian = np.eye(_SIZE)
        jacobian[ROTOR, ROTOR] = _multiplier(cmath.rect(1, self.at.yaw - at.yaw))
        return Belief(at, jacobian @ self.mean, jacobian @ self.covariance @ jacobian.T, self.drift)

    def corrected(self, antenna: complex, covariance: Floats) -> tuple[Belief, float]:
        """After a position from the tracker, and that position's squared Mahalanobis distance."""
        spread = np.linalg.cholesky(covariance)
        jacobian = np.zeros((2, _SIZE))
        jacobian[:, ANTENNA] = _EYE
        jacobian[:, _BRIEF], jacobian[:, _LASTING] = spread * _BRIEF_SHARE**0.5, spread * _LASTING_SHARE**0.5
        return self._observed(pair(antenna) - jacobian @ self.mean, jacobian, _WHITE_SHARE * covariance)

    def with_true_scale(self) -> Belief:
        """Told that the odometry's scale is about 1, which is only linear once the heading is roughly known."""
        jacobian = np.zeros((1, _SIZE))
        jacobian[0, ROTOR] = pair(self.rotor / abs(self.rotor))
        return self._observed(np.array([1 - abs(self.rotor)]), jacobian, np.array([[self.drift**2]]))[0]

    def _observed(self, innovation: Floats, jacobian: Floats, noise: Floats) -> tuple[Belief, float]:
        cross = self.covariance @ jacobian.T
        information = np.linalg.inv(jacobian @ cross + noise)
        gain = cross @ information
        kept = np.eye(_SIZE) - gain @ jacobian
        covariance = kept @ self.covariance @ kept.T + gain @ noise @ gain.T
        belief = Belief(self.at, self.mean + gain @ innovation, (covariance + covariance.T) / 2, self.drift)
        return belief, float(innovation @ information @ innovation)


def pair(point: complex) -> Floats:
    return np.array([point.real, point.imag])


def _multiplier(factor: complex) -> Floats:
    return np.array([[factor.real, -factor.imag], [factor.imag, factor.real]])
