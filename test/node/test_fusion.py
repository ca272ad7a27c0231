"""A robot on a known path, with drifting odometry and positions whose errors last, as a tracker's do."""

import cmath
import math

import numpy as np
import pytest

from mdskf_ros.core import InputError
from mdskf_ros.core.odometry import Odometry, OdometryFusion

STEP = 0.05
NOISE = 0.04
OFFSET = (0.3, 0.1)
CLICK = np.diag([0.25, 0.25, math.radians(15) ** 2])


class Drive:
    def __init__(self, seed=0, yaw=2.0, start=5 + 3j, drift=0.02, time=0.0):
        self.fusion, self.random = OdometryFusion(OFFSET), np.random.default_rng(seed)
        self.time, self.place, self.yaw, self.drift = time, start, yaw, drift
        self.counted, self.counted_yaw, self.error = 0j, 0.0, self._normal()
        self.waiting = []

    def _normal(self):
        return complex(*self.random.normal(size=2))

    def go(self, seconds, speed=0.6, turn_rate=None, ranged=True, counted=True, late=0.0, lie=0j):
        """The errors (steps, 2) of position and heading, NaN without a pose."""
        errors = []
        for _ in range(round(seconds / STEP)):
            self._move(speed * STEP, STEP * (0.5 * math.sin(self.time / 2) if turn_rate is None else turn_rate))
            if ranged:
                self.waiting.append((self.time, self.place + cmath.rect(1, self.yaw) * complex(*OFFSET) + lie))
            while self.waiting and self.waiting[0][0] <= self.time - late:
                time, antenna = self.waiting.pop(0)
                self.error = 0.9 * self.error + math.sqrt(1 - 0.9**2) * self._normal()
                antenna += NOISE * self.error
                self.fusion.add_position(time, (antenna.real, antenna.imag), NOISE**2 * np.eye(2))
            if counted:
                turn = (0, 0, math.sin(self.counted_yaw / 2), math.cos(self.counted_yaw / 2))
                self.fusion.add_odometry(Odometry(self.time, (self.counted.real, self.counted.imag, 0), turn))
            errors.append(np.abs([complex(*self.offsets()[:2]), math.degrees(self.offsets()[2])]))
        return np.array(errors)

    def _move(self, distance, turn):
        self.time += STEP
        self.place += cmath.rect(distance, self.yaw + turn / 2)
        self.yaw += turn
        slip = self.drift * math.sqrt(abs(distance)) * self._normal()
        distance, turn = (1 + self.drift) * distance + slip.real, (1 - self.drift) * turn + slip.imag
        self.counted += cmath.rect(distance, self.counted_yaw + turn / 2)
        self.counted_yaw += turn

    def offsets(self):
        if (pose := self.fusion.pose()) is None:
            return np.full(3, np.nan)
        base = complex(*pose.odom_origin) + cmath.rect(1, pose.odom_yaw) * self.counted
        if pose.time == self.time:
            assert abs(base - complex(*pose.position)) < 1e-6
        return np.array(
            [(base - self.place).real, (base - self.place).imag, math.remainder(pose.yaw - self.yaw, math.tau)]
        )


def assert_localized(errors):
    assert (np.sqrt(np.mean(errors**2, axis=0)) < (0.1, 3)).all()


@pytest.mark.parametrize("yaw", [0.0, 2.0, math.pi, -1.0])
@pytest.mark.parametrize("speed", [0.6, -0.6])
def test_motion_gives_the_heading_from_any_start(yaw, speed):
    drive = Drive(yaw=yaw)
    assert np.isnan(drive.go(5, speed=0, turn_rate=0)).all()
    first = drive.go(5, speed)
    assert np.nanmax(first[:, 1]) < 15
    assert_localized(drive.go(10, speed))


def test_turning_on_the_spot_gives_the_heading_of_an_offset_antenna():
    drive = Drive()
    drive.go(25, speed=0, turn_rate=1)
    assert (drive.go(1, speed=0, turn_rate=1) < (0.1, 10)).all()


def test_map_coordinates_and_epoch_times_cost_nothing():
    errors = [Drive(start=start, time=time).go(15, turn_rate=0.2) for start, time in ((0j, 0), (5e5 + 6e6j, 1.8e9))]
    np.testing.assert_allclose(errors[0][-100:], errors[1][-100:], atol=1e-3)


def test_odometry_bridges_an_outage_and_gives_up_in_the_end():
    drive = Drive()
    drive.go(30)
    before = drive.fusion.pose().covariance
    assert drive.go(10, ranged=False)[:, 0].max() < 0.5
    assert (drive.fusion.pose().covariance.diagonal() > before.diagonal()).all()
    drive.go(1)
    assert_localized(drive.go(5))
    assert np.isnan(drive.go(120, turn_rate=0, ranged=False)[-1]).all()
    drive.go(5)
    assert_localized(drive.go(5))


def test_a_bad_first_position_after_an_outage_is_left_out():
    drive = Drive()
    drive.go(20, turn_rate=0)
    drive.go(10, turn_rate=0, ranged=False)
    drive.go(STEP, turn_rate=0, lie=0.8j * cmath.rect(1, drive.yaw))
    drive.go(0.5, turn_rate=0)
    assert drive.go(2)[:, 0].max() < 0.15
    assert drive.fusion.relocations == 0


def test_positions_seconds_apart_are_all_used():
    drive = Drive()
    errors = np.vstack([drive.go(seconds, ranged=seconds == STEP) for seconds in (STEP, 2.0) * 20])
    assert errors[-400:, 0].max() < 0.3


def test_a_parked_robot_keeps_its_pose():
    drive = Drive()
    drive.go(15)
    assert (drive.go(120, speed=0, turn_rate=0) < (0.15, 5)).all()


def test_late_positions_are_used_at_their_own_time():
    drive = Drive()
    drive.go(10, speed=1.0, late=0.5)
    assert_localized(drive.go(10, speed=1.0, late=0.5))


def test_the_covariance_is_honest():
    squares = []
    for seed in range(8):
        drive = Drive(seed)
        drive.go(6)
        for ranged in [True] * 6 + [False] * 4:
            drive.go(1.5, ranged=ranged)
            squares.append(drive.offsets() @ np.linalg.solve(drive.fusion.pose().covariance, drive.offsets()) / 3)
    assert 0.3 < np.mean(squares) < 1.5


def test_an_initial_pose_gives_the_heading_at_once_and_ranges_the_position():
    drive = Drive()
    drive.go(1, speed=0, turn_rate=0)
    drive.fusion.set_pose((6.0, 2.0), drive.yaw, CLICK)
    assert (drive.go(0.1, speed=0, turn_rate=0) < (0.15, 1)).all()


def test_an_initial_pose_serves_before_any_range():
    drive = Drive()
    drive.fusion.set_pose((5.2, 3.0), drive.yaw, CLICK)
    assert drive.go(0.1, speed=0, turn_rate=0, ranged=False)[-1] == pytest.approx((0.2, 0), abs=1e-6)
    assert drive.go(1, speed=0, turn_rate=0)[-1, 0] < 0.15


@pytest.mark.parametrize("mistake", [0.5, 1.5, math.pi])
def test_motion_overturns_a_wrong_initial_heading(mistake):
    drive = Drive()
    drive.fusion.set_pose((5.0, 3.0), drive.yaw + mistake, CLICK)
    drive.go(6)
    assert_localized(drive.go(5))


def test_a_brief_wrong_position_is_ignored():
    drive = Drive()
    drive.go(10)
    assert_localized(drive.go(0.8, lie=3j))
    assert drive.fusion.relocations == 0


def test_a_carried_robot_has_no_pose_until_it_has_a_heading_again():
    drive = Drive()
    drive.go(10)
    drive.place, drive.yaw = drive.place + 4, drive.yaw + 2
    assert np.isnan(drive.go(3, speed=0, turn_rate=0)[25:]).all()
    drive.go(5)
    assert_localized(drive.go(5))


@pytest.mark.parametrize("speed", [0.2, 0.5, 1.5])
@pytest.mark.parametrize("seconds", [1, 2, 10])
def test_a_stuck_robot_whose_wheels_spin_keeps_its_pose(speed, seconds):
    drive = Drive()
    drive.go(10)
    for _ in range(round(seconds / STEP)):
        drive.counted += cmath.rect(speed * STEP, drive.counted_yaw)
        assert drive.go(STEP, speed=0, turn_rate=0)[0, 1] < 20
    assert drive.go(3, speed=0, turn_rate=0)[-1, 0] < 0.15
    drive.go(4)
    assert_localized(drive.go(5))


@pytest.mark.parametrize("pause", [0.0, 3.0])
def test_odometry_that_starts_again_from_zero_moves_nothing(pause):
    drive = Drive()
    drive.go(10)
    drive.go(pause, speed=0, turn_rate=0, counted=False)
    drive.counted, drive.counted_yaw = 0j, 0.0
    drive.go(STEP, speed=0, turn_rate=0)
    assert (drive.go(3) < (0.15, 6)).all()


@pytest.mark.parametrize(("position", "orientation"), [((math.nan, 0, 0), (0, 0, 0, 1)), ((0, 0, 0), (0, 0, 0, 0))])
def test_bad_odometry_is_refused_and_spoils_nothing(position, orientation):
    drive = Drive()
    drive.go(10)
    with pytest.raises(InputError):
        drive.fusion.add_odometry(Odometry(drive.time + 0.01, position, orientation))
    assert not drive.fusion.add_odometry(Odometry(drive.time - 1, (9, 9, 0), (0, 0, 0, 1)))
    assert_localized(drive.go(2))


def test_a_tilted_robot_tilts_its_antenna():
    fusion, pitch = OdometryFusion((0, 0, 1)), 0.3
    fusion.add_odometry(Odometry(0, (0, 0, 0), (0, math.sin(pitch / 2), 0, math.cos(pitch / 2))))
    fusion.add_position(0, (10, 0), 1e-4 * np.eye(2))
    fusion.set_pose((10, 0), 0, CLICK)
    assert fusion.pose().position == pytest.approx((10 - math.sin(pitch), 0), abs=1e-3)


def test_a_mirrored_site_shows_in_the_relocations():
    drive = Drive()
    for _ in range(800):
        drive.go(STEP, lie=-2j * (drive.place + cmath.rect(1, drive.yaw) * complex(*OFFSET)).imag)
    assert drive.fusion.relocations >= 3
