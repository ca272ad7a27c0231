"""Wrong stamps, gaps and restarts under the default method."""

import pytest
from faulty import healthy_error, site, track


@pytest.mark.parametrize("error", [-3600, 4, 60, 1e7])
def test_a_wild_stamp_at_most_doubles_the_error_after_it(error):
    def stamp(hall, ranges):
        ranges.time += error * (ranges.time == 2.9)

    outcome = track(site("tags"), stamp, duration=8)
    assert set(outcome.status) == {"tracked"}
    assert outcome.error < 2 * healthy_error("tags")


@pytest.mark.parametrize("gap", [4, 60, 3600])
def test_tracking_is_back_within_two_seconds_of_a_gap(gap):
    hall = site("tags")
    tracker = hall.tracker()
    hall.run(tracker, 0, 3)
    estimate = hall.run(tracker, 3 + gap, 5 + gap)
    assert set(estimate.status) == {"tracked"}
    assert hall.errors(estimate, 5 + gap).max() < 0.1
    assert (tracker.report().rejected, tracker.report().findings) == ({}, ())
