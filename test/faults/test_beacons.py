"""Faults of the beacons and of their file under the default method."""

import re

import numpy as np
import pytest
from faulty import SIX, healthy_error, knocked, mistyped, raised, site, swapped, track
from hall import CORNERS, Hall, ticks

from mdskf_ros.core import Ranges, Tracker
from mdskf_ros.sim import Simulator, load_scenario

REDUNDANT = pytest.mark.parametrize("name", ["mesh", "tags", "ceiling"])
RECTANGLE = {"A": (0, 0), "B": (16, 0), "C": (16, 10), "D": (0, 10)}


@REDUNDANT
@pytest.mark.parametrize("shift", [(0, 1), (-9, 0), (171, 0)])
def test_a_mistyped_beacon_is_named_with_its_true_place(name, shift):
    hall = site(name)
    outcome = track(hall, typed=mistyped(hall.beacons, "C", shift))
    assert outcome.found == [("moved_beacon", "C")]
    place = re.search(r"\((.*)\)", outcome.findings[0].message)[1].split(",")
    np.testing.assert_allclose(np.array(place, float), hall.beacons["C"], atol=0.2)
    assert outcome.error < 2 * healthy_error(name)


@REDUNDANT
def test_a_knocked_beacon_is_named(name):
    outcome = track(site(name), knocked("C", (-1.5, -1)), start=6)
    assert outcome.ever_found == {("moved_beacon", "C")}
    assert outcome.error < 2 * healthy_error(name)


def test_a_beacon_that_is_put_back_is_cleared():
    knock = knocked("C", (-1.5, -1))
    outcome = track(site("mesh"), lambda hall, ranges: knock(hall, ranges) if 4 < ranges.time < 10 else None)
    assert (outcome.ever_found, outcome.found) == ({("moved_beacon", "C")}, [])
    assert outcome.error < 2 * healthy_error("mesh")


@REDUNDANT
@pytest.mark.parametrize("other", "BC")
def test_swapped_beacons_are_named(name, other):
    hall = site(name)
    outcome = track(hall, typed=swapped(hall.beacons, "A", other))
    assert outcome.found == [("swapped_beacons", "A", other)]
    assert outcome.error < 2 * healthy_error(name)


@pytest.mark.parametrize("links", ["beacons", "nodes"])
def test_faults_are_found_while_passing_radios_are_forgotten(links):
    hall = Hall(nodes=12, links=links)
    tracker = hall.tracker(beacons=mistyped(CORNERS, "C", (3, -2)), coast_after=0.5, lost_after=0.5, forget_after=0.5)
    for time in ticks(0, 8):
        if time % 1 == 0:
            tracker.update(Ranges(time, (f"visitor {time}", "A"), [0], [1], [5.0]))
        estimate = tracker.update(hall.ranges(time))
    assert [(finding.kind, *finding.subjects) for finding in tracker.report().findings] == [("moved_beacon", "C")]
    assert hall.errors(estimate, time).mean() < 0.1


def test_faults_are_found_when_ranges_come_one_at_a_time():
    outcome = track(site("mesh"), typed=mistyped(CORNERS, "C", (3, 0)), duration=8, singly=True)
    assert outcome.found == [("moved_beacon", "C")]
    assert outcome.error < 2 * healthy_error("mesh")


@pytest.mark.parametrize(
    ("beacons", "links", "typed", "culprit"),
    [
        (RECTANGLE, "all", swapped(RECTANGLE, "A", "B"), "A"),  # Swapping C and D instead is its mirror image.
        (raised(CORNERS), "beacons", mistyped(raised(CORNERS), "C", (-9, 0)), "C"),  # No range to spare.
    ],
)
def test_a_fault_that_cannot_be_singled_out_shows_in_status_and_covariance(beacons, links, typed, culprit):
    outcome = track(Hall(beacons, links=links), typed=typed)
    [(kind, *suspects)] = outcome.found
    assert kind == "suspect_beacons"
    assert culprit in suspects
    assert outcome.status[-1] == "ambiguous"
    assert outcome.honest > 0.9


@pytest.mark.parametrize("name", ["mesh", "tags"])
@pytest.mark.parametrize("factor", [1000, 1 / 0.3048, 0.3048])
def test_beacons_in_another_unit_than_the_ranges_are_never_tracked_for_long(name, factor):
    hall = site(name)
    outcome = track(hall, typed={name: np.multiply(point, factor) for name, point in hall.beacons.items()}, duration=9)
    assert outcome.found == [("beacons_do_not_fit", *hall.beacons)]
    assert set(outcome.status[-60:]) == {"ambiguous"}


@pytest.mark.parametrize("links", ["all", "beacons"])
def test_ceiling_beacons_typed_without_z_are_given_their_height(links):
    room = {name: (x / 2, y / 2) for name, (x, y) in CORNERS.items()}
    outcome = track(Hall(raised(room), links=links, offset=0.15), typed=room)
    assert outcome.found == [("beacon_height",)]
    assert float(re.search(r"about (\S+) m", outcome.findings[0].message)[1]) == pytest.approx(2.5, abs=0.3)
    assert outcome.honest > 0.9


@REDUNDANT
def test_a_silent_beacon_is_named(name):
    outcome = track(site(name), lambda hall, ranges: ranges.select(~hall.touching("B")), start=4)
    assert outcome.found == [("silent_beacon", "B")]
    assert outcome.error < 2 * healthy_error(name)


def test_a_misspelled_beacon_is_named():
    typed = {name.replace("E", "e"): point for name, point in SIX.items()}
    outcome = track(Hall(SIX), typed=typed, duration=6)
    assert outcome.found == [("misspelled_beacon", "e", "E")]
    assert outcome.error < 2 * healthy_error("mesh")


def test_map_coordinates_and_epoch_stamps_cost_nothing_even_with_a_fault():
    shift = np.array((512_345.678, 5_412_345.678))
    hall = Hall({name: tuple(point + shift) for name, point in CORNERS.items()}, nodes=4, offset=0.15)

    def in_epoch(hall, ranges):
        return Ranges(ranges.time + 1.8e9, ranges.ids, ranges.sources, ranges.targets, ranges.distances)

    outcome = track(hall, in_epoch, typed=mistyped(hall.beacons, "C", (3, 0)))
    assert "512364." in outcome.findings[0].message
    assert outcome.error < 1.2 * healthy_error("mesh")


@pytest.mark.parametrize("noise", [0, 0.03])
def test_nodes_at_one_spot_and_on_a_beacon_are_tracked(noise):
    hall = Hall(nodes=4, noise=noise)
    hall.truth = lambda time: np.array([(5 + time / 2, 5), (5 + time / 2, 5), (12, 9), CORNERS["B"]])
    outcome = track(hall, duration=8)
    assert (outcome.ever_found, set(outcome.status)) == (set(), {"tracked"})
    assert outcome.error < 2 * healthy_error("mesh")


def run_warehouse(change_beacons=dict, silent=None, duration=16):
    simulator = Simulator(load_scenario("warehouse"))
    tracker = Tracker(change_beacons(simulator.beacons))
    for frame in simulator.frames(duration):
        ranges = frame.ranges
        names = np.array(ranges.ids)
        estimate = tracker.update(ranges.select((names[ranges.sources] != silent) & (names[ranges.targets] != silent)))
    return estimate, [(finding.kind, *finding.subjects) for finding in tracker.report().findings]


def test_faults_are_named_where_most_nodes_hear_one_beacon_or_none():
    assert run_warehouse(silent="E", duration=11)[1] == [("silent_beacon", "E")]
    assert run_warehouse(lambda beacons: mistyped(dict(beacons), "A", (30, 0)))[1] == [("moved_beacon", "A")]
