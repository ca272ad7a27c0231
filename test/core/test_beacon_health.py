import numpy as np
import pytest
from hall import CORNERS, Hall, ticks

from mdskf_ros.core import Ranges, Tracker, TrackerConfig

FIVE = {**CORNERS, "E": (10.0, -3.0)}


def found(tracker):
    return [(finding.kind, *finding.subjects) for finding in tracker.report().findings]


def run(hall, tracker, keep=slice(None), start=0):
    for time in range(start, start + 13):
        tracker.update(hall.ranges(time).select(keep))


def test_a_sound_site_has_no_findings_and_small_residuals():
    hall = Hall()
    tracker = hall.tracker("mds")
    assert tracker.report().beacon_residuals == {}
    run(hall, tracker)
    assert found(tracker) == []
    assert tracker.report().beacon_residuals == pytest.approx(dict.fromkeys(CORNERS, 0), abs=0.08)


def test_the_beacon_that_reads_long_has_the_largest_residual():
    hall = Hall(FIVE, nodes=5)
    tracker = hall.tracker("ekf")
    for time in ticks(0, 1):
        ranges = hall.ranges(time)
        ranges.distances[hall.touching("C")] += 1
        tracker.update(ranges)
    residuals = tracker.report().beacon_residuals
    assert max(residuals, key=residuals.get) == "C"
    assert residuals["C"] > 0.5


@pytest.mark.parametrize("ever_heard", [False, True])
def test_a_silent_beacon_is_named_until_it_is_heard(ever_heard):
    hall = Hall(links="beacons")
    tracker = hall.tracker("mds")
    if ever_heard:
        tracker.update(hall.ranges(0))
    run(hall, tracker, ~hall.touching("B"))
    assert found(tracker) == [("silent_beacon", "B")]
    assert ("never heard" in tracker.report().findings[0].message) != ever_heard
    tracker.update(hall.ranges(13))
    assert found(tracker) == []


def test_a_beacon_out_of_everyones_reach_is_not_missed():
    hall = Hall({**FIVE, "F": (10.0, 18.0)})
    tracker = hall.tracker("mds", {**hall.beacons, "far": (200, 0)})
    run(hall, tracker, ~hall.link("n0", "F"))
    assert found(tracker) == []


@pytest.mark.parametrize(("typed", "heard"), [("e", "E"), ("0x0E15", "E15"), ("anchor_05", "Anchor5"), ("north", "E")])
def test_a_beacon_spelled_in_two_ways_is_named_with_both(typed, heard):
    hall = Hall({**CORNERS, heard: FIVE["E"]})
    tracker = hall.tracker("mds", {**CORNERS, typed: FIVE["E"]})
    run(hall, tracker)
    assert found(tracker) == [("misspelled_beacon", typed, heard)]


def test_hearing_no_beacon_at_all_is_said_within_seconds():
    tracker = Tracker(CORNERS, TrackerConfig(method="mds"))
    for time in range(4):
        tracker.update(Ranges.from_matrix(time, ("1", "2", "3"), 4 - 4 * np.eye(3)))
    assert found(tracker) == [("no_beacon_heard", *CORNERS)]


def test_two_beacons_given_one_place_are_named():
    hall = Hall()
    tracker = hall.tracker("mds", CORNERS | {"D": CORNERS["B"]})
    tracker.update(hall.ranges(0))
    assert found(tracker) == [("same_place", "B", "D")]
