"""Real radios' biases must not pass for faults of the beacons."""

import pytest
from faulty import mistyped

from mdskf_ros.core import Tracker
from mdskf_ros.offline.recording import read_recording


def kinds_found(recording, beacons):
    tracker, kinds = Tracker(beacons), set()
    early = recording.ranges.select(recording.ranges.times < recording.ranges.times[0] + 15)
    for step, ranges in enumerate(early):
        tracker.update(ranges)
        if not step % 50:
            kinds.update(finding.kind for finding in tracker.report().findings)
    return kinds | {finding.kind for finding in tracker.report().findings}


@pytest.mark.parametrize("name", ["ghent-iiot-1", "tiers-platform-3", "starloc-3", "wifirtt-canteen-1", "autocal-3d"])
def test_no_beacon_of_a_real_site_is_blamed(shared, name):
    recording = read_recording(shared / "recordings" / name)
    assert kinds_found(recording, recording.beacons) <= {"long_link"}


def test_a_mistyped_beacon_is_found_among_real_ranges(shared):
    recording = read_recording(shared / "recordings" / "autocal-sport-1")
    beacons = dict(recording.beacons)
    assert "moved_beacon" in kinds_found(recording, mistyped(beacons, min(beacons), (0, 2)))
