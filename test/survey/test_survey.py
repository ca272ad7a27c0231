from dataclasses import replace

import numpy as np
import pytest

from benchmarks.survey import RECORDINGS, Site, hall, recorded_site, room, score, simulated_site
from mdskf_ros.core import InputError
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.survey import aligned_survey, fit, survey
from mdskf_ros.offline.survey.network import MAX_BEACONS, summarise

NAN = np.nan
TURN = ["B0", "B2", "B4"]


def site_of(count=6, seed=0, heights=None, **options):
    random = np.random.default_rng(seed)
    points = room(count, random)
    return simulated_site(points if heights is None else np.c_[points, heights], random, **options)


def between(table, a, b=None):
    """The rows of one link, or of all of a radio's."""
    ends = np.sort([table.sources, table.targets], axis=0)
    return (ends == a).any(axis=0) if b is None else (np.equal(ends.T, sorted((a, b)))).all(axis=1)


def errors(found, site):
    return np.linalg.norm(found.positions - [site.truth[name] for name in found.ids], axis=1)


def known_of(site, *names):
    return {name: tuple(site.truth[name]) for name in names}


def test_the_jacobian_is_the_slope_of_the_ranges():
    table, random = site_of(5).ranges, np.random.default_rng(0)
    known = np.c_[np.full((5, 2), NAN), [NAN] * 5]
    network, _ = summarise(list(table.ids), table.sources, table.targets, table.distances, known)
    start, step = random.normal(0, 5, 21), random.normal(0, 1e-6, 21)
    before, after = (
        fit.residuals(network, fit.Layout(values[:15].reshape(5, 3), values[20], values[15:20], 0.1))
        for values in (start, start + step)
    )
    np.testing.assert_allclose(fit.jacobian(network, start[:15].reshape(5, 3)) @ step, before - after, atol=1e-10)


@pytest.mark.parametrize("turn", [TURN, TURN[::-1]])
def test_the_three_named_beacons_set_the_frame(turn):
    site = site_of()
    found = survey(site.ranges, {}, turn)
    first, second, third = (found.positions[found.ids.index(name)] for name in turn)
    assert np.allclose([*first, second[1]], 0) and second[0] > 0 and third[1] > 0
    result = score(found, site)
    assert result.mirrored == (turn != TURN)
    assert result.errors.max() < 0.15


@pytest.mark.parametrize("offset", [-0.3, 0.0, 1.5])
def test_the_offset_is_measured(offset):
    found = survey(site_of(8, offset=offset).ranges, {}, TURN)
    assert abs(found.offset - offset) < 2 * found.offset_deviation < 0.2
    assert found.checked


def test_three_beacons_are_unchecked_and_as_unsure_as_the_offset_makes_them():
    site = site_of(3)
    found = survey(site.ranges, {}, ["B0", "B1", "B2"])
    assert (found.offset, found.checked) == (None, False)
    assert any(line.startswith("Unchecked") for line in found.summary())
    assert score(found, site).inside.all()


def test_four_beacons_spend_their_spare_link_on_the_offset():
    found = survey(site_of(4).ranges, {}, ["B0", "B1", "B2"])
    assert found.offset == pytest.approx(0.3, abs=0.25)
    assert not found.checked


@pytest.mark.parametrize("origin", [(0, 0), (500_000, 6_700_000)])
def test_known_positions_are_kept_and_set_the_frame(origin):
    site = site_of()
    site = Site(site.ranges, {name: point * (1, -1) + origin for name, point in site.truth.items()})
    known = known_of(site, *TURN) | {"silent": (1.0 + origin[0], 2.0 + origin[1])}
    found = survey(site.ranges, known)
    places = dict(zip(found.ids, map(tuple, found.positions), strict=True))
    assert known.items() <= places.items()
    assert max(np.linalg.norm(places[name] - point) for name, point in site.truth.items()) < 0.15
    assert found.unheard == ("silent",)


@pytest.mark.parametrize("turn", [TURN, TURN[::-1]])
def test_two_known_positions_leave_the_side_to_the_named_beacons(turn):
    site = site_of()
    found = survey(site.ranges, known_of(site, "B0", "B3"), turn)
    assert (errors(found, site).max() < 0.2) == (turn == TURN)
    assert score(found, site).mirrored == (turn != TURN)


def test_heights_turn_slant_ranges_into_level_ones():
    site = site_of(heights=[0.2, 5, 0.3, 6, 1, 4])
    found = survey(site.ranges, site.heights, TURN)
    assert score(found, site).errors.max() < 0.15
    assert found.positions[:, 2].tolist() == [0.2, 5, 0.3, 6, 1, 4]


def test_a_height_is_found_among_known_ones_but_not_off_their_plane():
    site = site_of(8, heights=[0, 8, 0, 8, 0, 8, 0, 4])
    found = survey(site.ranges, known_of(site, *list(site.truth)[:7]))
    assert abs(found.positions[7, 2] - 4) < 3 * found.deviations[7, 2] < 1
    site = site_of(8, heights=[6] * 7 + [1])
    assert "give its height" in survey(site.ranges, known_of(site, *list(site.truth)[:7])).left_out["B7"]


def test_a_blocked_link_is_named_and_wild_readings_change_nothing():
    site = site_of(7)
    site.ranges.distances[between(site.ranges, 1, 4)] += 2.0
    site.ranges.distances[:105:4] = np.resize([0, -1, NAN, np.inf, 900], 27)
    found = survey(site.ranges, {}, TURN)
    assert [link[:2] for link in found.links if link.set_aside] == [("B1", "B4")]
    assert score(found, site).errors.max() < 0.15


def test_a_moving_radio_and_one_with_two_links_are_left_out():
    table = site_of(8, repeats=100).ranges
    table.distances[between(table, 7)] += 0.3 * table.times[between(table, 7)]
    table = table.select(~between(table, 6) | between(table, 6, 0) | between(table, 6, 3))
    found = survey(table, {}, TURN)
    assert found.ids == tuple(f"B{number}" for number in range(6))
    assert "too few links" in found.left_out["B6"] and "moved" in found.left_out["B7"]
    with pytest.raises(InputError, match="B7 moved during the recording, so its known position cannot set the frame"):
        survey(table, {"B0": (50, 60), "B7": (58, 60)}, TURN)


def test_beacons_that_only_range_a_tag_put_down_in_several_places():
    random = np.random.default_rng(0)
    site = simulated_site(np.vstack((room(6, random), random.uniform((-8, -5), (8, 5), (8, 2)))), random)
    table = site.ranges.select((site.ranges.sources < 6) & (site.ranges.targets >= 6))
    result = score(survey(table, {}, TURN), site)
    assert len(result.errors) == 14 and result.errors.mean() < 0.15 and not result.mirrored


def test_a_ring_of_corridors_does_not_fold():
    random = np.random.default_rng(0)
    site = simulated_site(hall(12, 12, random, hollow=True), random, reach=32, blocked=0.05, repeats=3)
    result = score(survey(site.ranges, {}, site.counterclockwise()), site)
    assert len(result.errors) == len(site.truth) and result.errors.max() < 0.6 and not result.mirrored


def test_the_ellipses_hold_the_truth_without_being_vast():
    sites = [site_of(10, seed, blocked=0.1) for seed in range(8)]
    surveys = [survey(site.ranges, {}, site.counterclockwise()) for site in sites]
    scores = [score(*pair) for pair in zip(surveys, sites, strict=True)]
    assert np.mean([result.inside for result in scores]) > 0.85
    claimed = np.mean([np.linalg.norm(found.deviations, axis=1) for found in surveys])
    assert claimed < 2.5 * np.mean([result.errors for result in scores])


def test_the_order_of_ids_and_ends_does_not_matter():
    table = site_of().ranges
    turned = replace(table, ids=table.ids[::-1], sources=5 - table.targets, targets=5 - table.sources)
    np.testing.assert_allclose(survey(turned, {}, TURN).positions, survey(table, {}, TURN).positions, atol=1e-3)


SITE = site_of()
CORNERS = known_of(SITE, *TURN)


@pytest.mark.parametrize(
    ("known", "turn", "words"),
    [
        ({}, [], "mirror image: give --counterclockwise"),
        (known_of(SITE, "B0", "B2"), [], "mirror image"),
        ({"B0": (0, 0), "B1": (5, 0.01), "B2": (9, 0)}, [], "lie in one line"),
        ({}, ["B0", "B1", "B1"], "three different ids"),
        ({}, ["B0", "B1", "b2"], "did you mean 'B2'"),
        (CORNERS, TURN[::-1], "run clockwise"),
        (CORNERS | {"B1": SITE.truth["B1"] + (0, 3)}, [], "the known positions put B1"),
        ({name: np.multiply(point, 100) for name, point in CORNERS.items()}, [], "in metres"),
        ({"B0": (50, 60), "b1": (58, 60)}, TURN, "did you mean 'B1'"),
        ({"B0": (1, NAN)}, TURN, "only one of x and y"),
        ({"B0": (NAN, NAN, 2)}, TURN, "heights of three beacons"),
    ],
)
def test_a_frame_that_is_unsettled_or_wrong_is_refused(known, turn, words):
    with pytest.raises(InputError, match=words):
        survey(SITE.ranges, known, turn)


@pytest.mark.parametrize("side", [1, -1])
def test_rough_positions_set_the_frame_without_bending_the_site(side):
    site = site_of(8, heights=[1, 3] * 4)
    site = Site(
        site.ranges, {name: point[[1, 0, 2]] * (side, 1, 1) + (90, 40, 0) for name, point in site.truth.items()}
    )
    slips = {"B0": (0.3, 0, 0), "B3": (-0.2, 0.3, 0), "B4": (0, -0.4, 0), "B7": (0.2, 0.2, 0)}
    found = aligned_survey(site.ranges, site.heights | {name: site.truth[name] + slips[name] for name in slips})
    result = score(found, site)
    assert result.errors.max() < 0.15 and not result.mirrored
    assert (errors(found, site) < 2 * np.linalg.norm(found.deviations, axis=1)).all() and found.deviations.max() < 0.3
    assert found.misfits.keys() == slips.keys() and found.positions[:, 2].tolist() == [1, 3] * 4


@pytest.mark.parametrize(
    ("rough", "turn", "words"),
    [
        (known_of(SITE, "B0", "B2"), TURN, "three positions or more"),
        ({"B0": (0, 0), "B1": (5, 0.5), "B2": (9, 0)}, [], "wide triangle"),
        (CORNERS | {"b1": (0, 0)}, [], "did you mean 'B1'"),
        (CORNERS | {"B1": SITE.truth["B3"]}, [], "the ranges put B1"),
        (CORNERS, TURN[::-1], "run clockwise"),
    ],
)
def test_rough_positions_that_cannot_be_right_are_refused(rough, turn, words):
    with pytest.raises(InputError, match=words):
        aligned_survey(SITE.ranges, rough, turn)


def test_named_beacons_in_a_line_are_refused():
    random = np.random.default_rng(0)
    site = simulated_site(np.array([(0, 0), (5, 0), (10, 0), (0, 8), (9, 7), (4, 9.0)]), random)
    with pytest.raises(InputError, match="nearly in one line"):
        survey(site.ranges, {}, ["B0", "B1", "B2"])


@pytest.mark.parametrize(("scale", "words"), [(1000, "millimetres"), (100, "centimetres"), (0, "no usable range")])
def test_ranges_that_are_not_metres_are_refused(scale, words):
    with pytest.raises(InputError, match=words):
        survey(replace(SITE.ranges, distances=(SITE.ranges.distances * scale).round()), {}, TURN)


def test_too_many_radios_are_refused():
    ends = np.arange(MAX_BEACONS)
    table = RangeTable(tuple(f"B{k}" for k in range(MAX_BEACONS + 1)), 0.0 * ends, ends, ends + 1, 1.0 + 0 * ends)
    with pytest.raises(InputError, match=f"up to {MAX_BEACONS}"):
        survey(table, {}, TURN)


@pytest.mark.parametrize("name", [name for name, limit in RECORDINGS.items() if limit])
def test_real_sites(shared, name):
    site = recorded_site(shared / "recordings" / name)
    result = score(survey(site.ranges, {}, site.counterclockwise()), site)
    assert len(result.errors) == len(site.truth)
    assert result.errors.mean() < RECORDINGS[name]
    assert not result.mirrored
