from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hall import CORNERS, Hall, one_by_one, ticks

from mdskf_ros.core import InputError, Ranges, Tracker
from mdskf_ros.offline.recording import read_recording

UNITS = pytest.mark.parametrize(("unit", "factor"), [("centimetres", 100), ("millimetres", 1000)])
CEILING = {name: (*point, 3.0) for name, point in CORNERS.items()}
SQUARE = {"A": (0, 0), "B": (10, 0), "C": (10, 10), "D": (0, 10)}


def scaled(ranges, factor):
    ranges.distances *= factor
    return ranges


def around(beacons, point, time=0.0, factor=1.0):
    distances = np.linalg.norm(np.array(list(beacons.values())) - point, axis=1)
    return Ranges(time, (*beacons, "n"), [len(beacons)] * len(beacons), range(len(beacons)), factor * distances)


@UNITS
@pytest.mark.parametrize("beacons", [CORNERS, CEILING])
@pytest.mark.parametrize("links", ["all", "nodes", "beacons"])
@pytest.mark.parametrize("singly", [False, True])
def test_another_unit_is_named_and_gives_no_position(unit, factor, beacons, links, singly):
    hall = Hall(beacons, links=links)
    tracker, errors = hall.tracker("ekf"), []
    for time in ticks(0, 0.5):
        ranges = scaled(hall.ranges(time), factor)
        for message in one_by_one(ranges) if singly else [ranges]:
            try:
                tracker.update(message)
            except InputError as error:
                errors.append(str(error))
            assert set(tracker.predict(time).status) == {"lost"}
        assert errors
    assert all(unit in error for error in errors)
    assert [finding.kind for finding in tracker.report().findings] == ["wrong_unit"]


@UNITS
@pytest.mark.parametrize("point", [(5, 5), (0.05, 0), (25, 5)])
def test_the_unit_is_named_at_the_centre_beside_a_beacon_and_outside(spy, unit, factor, point):
    with pytest.raises(InputError, match=unit):
        Tracker(SQUARE).update(around(SQUARE, point, factor=factor))


@pytest.mark.parametrize("distance", [200, 707, 7070])
def test_a_node_that_is_truly_far_away_is_tracked(spy, distance):
    tracker = Tracker(SQUARE)
    for time in ticks(0, 6):
        estimate = tracker.update(around(SQUARE, distance * np.array((np.cos(time), np.sin(time))), time))
        assert estimate.status.tolist() == ["tracked"]


def test_wild_values_are_not_taken_for_a_unit(spy):
    tracker = Tracker(SQUARE)
    for time in ticks(0, 8):
        ranges = around(SQUARE, (3, 4), time, 100 if time == 5 else 1)
        ranges.distances[:2] *= 100 if time < 1 else 1
        assert tracker.update(ranges).status.tolist() == ["tracked"]


def test_tracking_stops_when_the_unit_changes_and_starts_again_when_it_is_put_right():
    hall = Hall(links="beacons")
    tracker = hall.tracker("ekf")
    hall.run(tracker, 0, 5)
    with pytest.raises(InputError, match="millimetres"):
        for time in ticks(5.1, 6.5):
            tracker.update(scaled(hall.ranges(time), 1000))
    assert hall.errors(hall.run(tracker, 6.6, 7.5), 7.5).max() < 0.3
    assert tracker.report().findings == ()


def test_real_recordings_pass_in_metres_and_not_in_millimetres(spy, shared):
    for folder in sorted(path.parent for path in shared.glob("recordings/*/ranges.csv")):
        recording = read_recording(folder)
        tracker = Tracker(recording.beacons)
        for ranges in islice(recording.ranges, 200):
            tracker.update(ranges)
        if folder.name not in ("murp-17", "graz-links-1"):  # No beacons, and made-up ones.
            tracker.reset()
            with pytest.raises(InputError, match="millimetres"):
                for ranges in replace(recording.ranges, distances=1000 * recording.ranges.distances):
                    tracker.update(ranges)
