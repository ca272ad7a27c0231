"""`grid` and `least_squares`."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from benchmarks import nlos_grid
from mdskf_ros.core import InputError, NodePrior, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.error_model import ErrorModel, builtin_model
from mdskf_ros.offline.evaluation import score
from mdskf_ros.offline.replay import run_tracker

ROOM = {"A": (0, 0), "B": (12, 0), "C": (12, 9), "D": (0, 9), "E": (6, -1), "F": (6, 10)}
CEILING = {name: (*point, 3) for name, point in ROOM.items()}
both = pytest.mark.parametrize("method", ["grid", "least_squares"])


def ranges(time, beacons, place, errors=0.0):
    distances = np.linalg.norm(np.array(list(beacons.values())) - place, axis=1) + errors
    targets = np.arange(1, len(beacons) + 1)
    return Ranges(time, ("tag", *beacons), 0 * targets, targets, distances)


def stand(tracker, beacons, place, start=0, steps=5, errors=0.0):
    for step in range(steps):
        estimate = tracker.update(ranges(start + step / 10, beacons, place, errors))
    return estimate


def tracker_for(method, beacons, prior=None, **settings):
    return Tracker(beacons, TrackerConfig(method=method, **settings), prior and {"tag": prior})


@pytest.mark.parametrize("seed", range(5))
def test_least_squares_is_the_plain_unweighted_minimum(seed):
    random = np.random.default_rng(seed)
    place, anchors = random.uniform(0, 9, 2), np.array(list(ROOM.values()))
    message = ranges(0, ROOM, place, random.exponential(1, 6))
    fit = least_squares(lambda x: np.linalg.norm(anchors - x, axis=1) - message.distances, place, ftol=1e-14)
    assert tracker_for("least_squares", ROOM).update(message).positions[0] == pytest.approx(fit.x, abs=1e-3)


@both
@pytest.mark.parametrize("origin", [(0, 0), (500_000, 5_400_000)])
@pytest.mark.parametrize("place", [(3, 4), (20, -6)])
def test_a_node_is_found_from_one_snapshot(method, origin, place):
    beacons = {name: np.add(point, origin) for name, point in ROOM.items()}
    estimate = stand(tracker_for(method, beacons), beacons, np.add(place, origin), steps=1)
    assert estimate.positions[0] - origin == pytest.approx(place, abs=0.25)
    assert estimate.status[0] == "tracked"


@both
def test_two_beacons_leave_a_mirror_that_a_hint_settles(method):
    pair = {name: ROOM[name] for name in "AB"}
    assert stand(tracker_for(method, pair), pair, (5, 4)).status[0] == "ambiguous"
    estimate = stand(tracker_for(method, pair, NodePrior(position=(7, -9))), pair, (5, 4))
    assert estimate.positions[0] == pytest.approx((5, -4), abs=0.3)
    assert estimate.status[0] == "tracked"


@both
@pytest.mark.parametrize("prior", [None, NodePrior(height=0.5), NodePrior(max_height=2.5)])
def test_height_under_level_beacons(method, prior):
    estimate = stand(tracker_for(method, CEILING, prior), CEILING, (3, 4, 0.5))
    assert estimate.positions[0] == pytest.approx((3, 4, 0.5), abs=0.2)
    assert estimate.status[0] == "tracked"
    assert estimate.height_ambiguous[0] == (prior is None) == (estimate.covariances[0, 2, 2] > 4)


@both
def test_a_silent_node_coasts_and_is_lost(method):
    tracker = tracker_for(method, ROOM)
    before, after = stand(tracker, ROOM, (3, 4)), tracker.predict(3)
    assert (after.status[0], tracker.predict(9).status[0]) == ("coasting", "lost")
    assert after.covariances[0].trace() > 10 * before.covariances[0].trace()


def test_the_grid_keeps_both_modes_until_a_third_beacon_decides():
    tracker, pair = tracker_for("grid", ROOM), {name: ROOM[name] for name in "AB"}
    stand(tracker, pair, (5, 4))
    density = tracker.density("tag")
    y = density.corner[1] + density.cell * np.arange(density.mass.shape[1])
    shares = [density.mass[:, np.abs(y - side) < 1.5].sum() for side in (4, -4)]
    assert shares == pytest.approx([0.5, 0.5], abs=0.15)
    estimate = stand(tracker, ROOM, (5, 4), start=0.5, steps=20)
    assert estimate.status[0] == "tracked"
    assert estimate.positions[0] == pytest.approx((5, 4), abs=0.1)


@pytest.mark.parametrize("excess", [2.0, 900.0])
def test_the_grid_ignores_and_names_a_blocked_link(excess):
    tracker = tracker_for("grid", ROOM)
    estimate = stand(tracker, ROOM, (3, 4), errors=np.array([0, excess, 0, 0, 0, 0]))
    assert estimate.positions[0] == pytest.approx((3, 4), abs=0.1)
    links = tracker.links(0.4)
    assert [links.ids[slot] for slot in links.sources[links.nlos_probability > 0.5]] == ["B"]


def test_the_grid_finds_a_node_that_is_carried_off():
    tracker = tracker_for("grid", ROOM)
    stand(tracker, ROOM, (2, 2), steps=20)
    assert stand(tracker, ROOM, (10, 7), start=2, steps=20).positions[0] == pytest.approx((10, 7), abs=0.1)


def test_a_standing_node_keeps_its_place_when_links_drop_out_yet_follows_a_sudden_start():
    tracker, three = tracker_for("grid", ROOM), {name: ROOM[name] for name in "ABC"}
    stand(tracker, ROOM, (3, 4), steps=20, errors=np.array([0.4, 0, 0, 0, 0, 0]))
    held = stand(tracker, three, (3, 4), start=2, steps=5, errors=np.array([0.4, 0, 0])).positions[0]
    assert held == pytest.approx((3, 4), abs=0.12)
    for step in range(15):
        place = (3 + 0.2 * step, 4)
        assert tracker.update(ranges(2.5 + step / 10, ROOM, place)).positions[0] == pytest.approx(place, abs=0.3)


def test_the_grid_finds_the_bearing_of_a_node_far_from_beacons_that_stand_together():
    mast, place = {"A": (0, 0, 0), "B": (2, 0, 2), "C": (0, 2, 2), "D": (2, 2, 0)}, (40, -20, 1)
    clear = ErrorModel(*[builtin_model(0.03).los] * 2, builtin_model().odds)
    estimate = stand(Tracker(mast, TrackerConfig(method="grid"), error_model=clear), mast, place, steps=1)
    assert estimate.positions[0, :2] == pytest.approx(place[:2], abs=3)
    assert stand(tracker_for("grid", mast), mast, (400, -200, 1), steps=1).status[0] != "tracked"


def test_the_grid_places_a_node_that_hears_only_other_nodes():
    places = np.array([*ROOM.values(), (2, 2), (10, 2), (6, 8), (7, 4)])
    matrix = np.linalg.norm(places[:, None] - places, axis=2)
    matrix[-1, :6] = matrix[:6, -1] = np.nan
    tracker = tracker_for("grid", ROOM)
    for step in range(3):
        estimate = tracker.update(Ranges.from_matrix(step / 10, (*ROOM, *"pqrs"), matrix))
    assert estimate.positions == pytest.approx(places[6:], abs=0.2)


def test_the_grid_agrees_with_evaluating_every_cell():
    assert nlos_grid.race(updates=15, seeds=1)[2] <= nlos_grid.CELL


def test_too_fine_a_grid_is_refused_with_a_cell_that_fits():
    with pytest.raises(InputError, match="fit in memory") as refusal:
        tracker_for("grid", ROOM, grid_cell=0.001)
    cell = float(re.search(r"grid_cell to ([\d.]+)", str(refusal.value))[1])
    assert stand(tracker_for("grid", ROOM, grid_cell=cell), ROOM, (3, 4)).positions[0] == pytest.approx((3, 4), abs=0.1)


def test_a_learned_model_sees_through_walls(office_model, office_run):
    def error(method):
        tracker = Tracker(office_run.beacons, TrackerConfig(method=method), error_model=office_model)
        return score(run_tracker(tracker, office_run.ranges), office_run.truth).mean

    assert error("grid") < error("least_squares") / 3


link = st.tuples(st.integers(0, 5), st.integers(0, 5), st.sampled_from([1e-6, 0.5, 3.0, 7.0, 12.0, 400.0, 9e4]))
message = st.tuples(st.sampled_from([-0.3, 0, 1e-4, 0.1, 2, 3600]), st.lists(link, min_size=1, max_size=8))


@both
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([ROOM, CEILING]), st.integers(0, 4), st.lists(message, max_size=8))
def test_any_ranges_give_finite_positions_and_positive_definite_covariances(method, site, count, messages):
    tracker, time = tracker_for(method, dict(list(site.items())[:count])), 0.0
    for step, links in messages:
        time += step
        try:
            estimate = tracker.update(Ranges(time, tuple(site), *map(np.array, zip(*links, strict=True))))
        except InputError:
            continue
        placed = estimate.status != "lost"
        assert np.isfinite(estimate.positions[placed]).all()
        assert (np.linalg.eigvalsh(estimate.covariances[placed]) > 0).all()
