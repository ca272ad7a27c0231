import numpy as np
import pytest
from hall import CORNERS, Hall, ticks

from mdskf_ros.core import Ranges, Tracker

EPOCH = 1.8e9


def single(time, node="n", **more):
    return Ranges(time, (node, "A"), [0], [1], [4 + time % 0.37], **more)


def test_late_ranges_are_used_with_their_age_and_very_late_ones_are_counted(spy):
    tracker = Tracker(CORNERS)
    times = [tracker.update(single(time)).time for time in (10, 9.5, 8, 10.5)]
    assert times == [10, 10, 10, 10.5]
    assert [(links.time, links.ages) for links in tracker.method.seen] == [(10, None), (10, [0.5]), (10.5, None)]
    assert tracker.report().rejected == {"late": 1}


def test_each_link_of_a_list_is_judged_by_its_own_time(spy):
    tracker = Tracker(CORNERS)
    offsets = [0.25, -0.25, -5, np.nan, 1e6]
    estimate = tracker.update(Ranges(EPOCH, ("n", "A"), [0] * 5, [1] * 5, [4, 5, 6, 7, 8], time_offsets=offsets))
    assert estimate.time == estimate.last_ranged[0] == EPOCH + 0.25
    assert tracker.method.seen[0].ages.tolist() == [0, 0.5]
    assert tracker.report().rejected == {"late": 1, "no time": 1, "future": 1}


@pytest.mark.parametrize("error", [-EPOCH, -3600, 1.5, 4, 60, 3600, 1e9])
def test_one_wild_stamp_costs_no_later_range(error):
    hall = Hall()
    tracker = hall.tracker("ekf")
    hall.run(tracker, 0, 2, EPOCH)
    tracker.update(hall.ranges(2.05, EPOCH + 2.05 + error))
    accepted = tracker.report().accepted
    for time in ticks(2.1, 4):
        estimate = tracker.update(hall.ranges(time, EPOCH + time))
        assert estimate.time == EPOCH + time
        assert estimate.last_ranged == pytest.approx(EPOCH + time, abs=1e-6)
        assert set(estimate.status) == {"tracked"}
        assert hall.errors(estimate, time).max() < 0.3
    assert tracker.report().accepted - accepted == 20 * len(hall.sources)
    assert set(tracker.predict(EPOCH + 6).status) == {"coasting"}
    assert len(tracker.links(EPOCH + 4).sources) == len(hall.sources)


def test_a_far_future_stamp_leaves_no_trace():
    estimates = []
    for wild in (False, True):
        hall = Hall()
        tracker = hall.tracker("ekf")
        hall.run(tracker, 0, 1)
        if wild:
            tracker.update(single(1e6))
        estimates.append(hall.run(tracker, 1.1, 1.5))
    np.testing.assert_array_equal(estimates[0].positions, estimates[1].positions)


@pytest.mark.parametrize("first", [0, EPOCH + 1e6])
def test_a_wild_first_stamp_is_outvoted(first):
    hall = Hall()
    tracker = hall.tracker("ekf")
    tracker.update(hall.ranges(0, first))
    estimate = hall.run(tracker, 0.1, 0.2, EPOCH)
    assert estimate.time == EPOCH + 0.2
    assert hall.errors(estimate, 0.2).max() < 0.3


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_radio_whose_clock_is_hours_off_is_named_and_disturbs_nobody(hours):
    hall = Hall()
    tracker = hall.tracker("ekf")
    hall.run(tracker, 0, 0.5, EPOCH)
    for time in ticks(0.6, 4):
        for burst in range(3):
            tracker.update(single(EPOCH + time + 3600 * hours + burst / 100, "stray"))
        estimate = tracker.update(hall.ranges(time, EPOCH + time))
        assert estimate.time == EPOCH + time
        assert hall.errors(estimate, time).max() < 0.3
    assert [(finding.kind, finding.subjects) for finding in tracker.report().findings] == [
        ("wrong_stamp", ("stray", "A"))
    ]


def test_a_clock_that_is_set_back_is_followed_within_two_seconds():
    hall = Hall()
    tracker = hall.tracker("ekf")
    hall.run(tracker, 0, 3, EPOCH)
    estimate = hall.run(tracker, 3.1, 4.5)
    assert estimate.time == 4.5
    assert hall.errors(estimate, 4.5).max() < 0.3


def test_a_real_gap_soon_after_a_wild_stamp_is_followed(spy):
    tracker = Tracker(CORNERS)
    for time in (0, 0.1, 1e6, 0.2, *ticks(500, 501.2)):
        estimate = tracker.update(single(time))
    assert (estimate.time, estimate.status[0]) == (501.2, "tracked")


@pytest.mark.parametrize("gap", [3, 60, 3600])
def test_the_first_ranges_after_a_gap_give_positions(gap):
    hall = Hall()
    tracker = hall.tracker("mds")
    hall.run(tracker, 0, 1)
    for time in (gap, 2 * gap, 3 * gap):
        estimate = tracker.update(hall.ranges(time))
        assert set(estimate.status) == {"tracked"}
        assert hall.errors(estimate, time).max() < 0.3
    assert tracker.report().rejected == {}


def test_stamps_that_are_all_zero_still_give_positions():
    hall = Hall()
    tracker = hall.tracker("mds")
    for time in ticks(0, 3):
        estimate = tracker.update(hall.ranges(time, 0))
    assert hall.errors(estimate, 3).max() < 0.3
