"""Faults of single links under the default method."""

import numpy as np
import pytest
from faulty import SITES, frozen, healthy_error, one_way_long, site, too_long, track
from hall import CORNERS, Hall


@pytest.mark.parametrize("name", ["mesh", "tags", "ceiling"])
@pytest.mark.parametrize(
    ("kind", "start", "fault"),
    [
        ("frozen_link", 4, lambda: frozen("n0", "B")),
        ("long_link", 0, lambda: too_long("n0", "B", 3)),
        ("one_way_link", 0, lambda: one_way_long("n0", "B", 2)),
    ],
)
def test_a_faulty_link_is_named_and_at_most_doubles_the_error(name, kind, start, fault):
    outcome = track(site(name), fault(), start=start)
    assert outcome.ever_found == {(kind, "B", "n0")}
    assert outcome.error < 2 * healthy_error(name)


@pytest.mark.parametrize("name", SITES)
def test_a_sound_site_has_no_findings(name):
    assert track(site(name)).ever_found == set()


@pytest.mark.parametrize("fault", [lambda: frozen("n0", "n1"), lambda: one_way_long("n0", "n1", 2)])
def test_a_link_that_comes_right_is_cleared(fault):
    spoil = fault()
    outcome = track(site("mesh"), lambda hall, ranges: spoil(hall, ranges) if ranges.time < 8 else None, duration=11)
    assert outcome.ever_found
    assert outcome.found == []


@pytest.mark.parametrize("step", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("speed", [0, 0.5])
def test_quantised_ranges_repeat_honestly(step, speed):
    def quantise(hall, ranges):
        ranges.distances = np.round(ranges.distances / step) * step

    outcome = track(Hall(noise=0.002, speed=speed), quantise, duration=10)
    assert outcome.ever_found == set()
    assert set(outcome.status) == {"tracked"}


def test_a_passing_obstacle_is_no_fault():
    block = too_long("n0", "B", 3)
    outcome = track(site("one tag"), lambda hall, ranges: block(hall, ranges) if 4 < ranges.time < 9 else None)
    assert outcome.ever_found == set()


def test_a_frozen_link_with_none_to_spare_leaves_the_node_ambiguous():
    hall = Hall({name: CORNERS[name] for name in "ABC"}, nodes=1, links="beacons")
    outcome = track(hall, frozen("n0", "B"), start=4, duration=10)
    assert outcome.status[-1] == "ambiguous"
    assert outcome.honest > 0.8


def test_zeros_and_wild_values_at_most_double_the_error():
    def garble(hall, ranges):
        wild = hall.random.choice([0, -1, np.inf, 65.535, 655.35, 4e4, 4e9], len(ranges))
        ranges.distances = np.where(hall.random.random(len(ranges)) < 0.1, wild, ranges.distances)

    outcome = track(site("mesh"), garble)
    assert outcome.ever_found == set()
    assert outcome.error < 2 * healthy_error("mesh")
