"""What holds for every method on any input. MDSKF_SEEDS=N tries more sequences."""

import contextlib
import os

import numpy as np
import pytest
from hall import CORNERS, Hall, one_by_one, ticks

from mdskf_ros.core import InputError, NodePrior, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.config import METHODS

pytestmark = [pytest.mark.parametrize("method", METHODS), pytest.mark.filterwarnings("error::RuntimeWarning")]

SEEDS = range(int(os.environ.get("MDSKF_SEEDS", 8)))
IDS = [f"r{number}" for number in range(10)]
ODD_VALUES = [0, -1, np.nan, np.inf, 1e-5, 1, 1, 655.35, 9e4, 1e30]
STEPS = {0.1: 50, 0.01: 10, 0: 10, 1e-7: 5, -0.4: 6, 0.9: 8, 3: 3, 30: 2, -20: 1, 4000: 1}
CEILING = {name: (*point, 3.0) for name, point in CORNERS.items()}


def random_site(random, method):
    """The radios' true places, often in line, level or on one spot, and a tracker with some mistyped."""
    dimensions = int(random.integers(2, 4))
    points = (
        random.integers(0, 3, (10, dimensions)) * 5.0
        if random.random() < 0.5
        else random.uniform(0, 12, (10, dimensions))
    )
    typed = points + random.choice([0, 5e6]) + random.choice([0, 0, 0, 0, 4], (10, 1))
    beacons = dict(zip(IDS[: random.integers(0, 7)], typed, strict=False))
    settings = {"forget_after": random.choice([5, 120]), "dimensions": dimensions}
    for name, values in {
        "range_noise": [1e-6, 10],
        "agility": [0, 100],
        "range_offset": [0, 2],
        "max_speed": [0],
    }.items():
        if random.random() < 0.15:
            settings[name] = random.choice(values)
    priors = {IDS[-1]: NodePrior(position=tuple(points[-1]))}
    if dimensions == 3:
        priors |= {IDS[-2]: NodePrior(height=points[-2, 2]), IDS[-3]: NodePrior(min_height=0, max_height=1)}
    return points, Tracker(beacons, TrackerConfig(method=method, **settings), priors)


def random_messages(random, points, count):
    """Sound ranges, mixed in a changing share with every kind of nonsense."""
    time, odds = random.choice([0, 1.8e9]), np.array(list(STEPS.values())) / sum(STEPS.values())
    for step in range(count):
        if not step % 15:
            radios = random.permutation(10)[: random.integers(2, 11)]
            size, nonsense, noise = (
                random.choice([1, 4, 40]),
                random.choice([0, 0, 0.1, 1]),
                random.choice([0, 0.05, 2]),
            )
        time += random.choice(list(STEPS), p=odds)
        sources, targets = random.choice(radios, (2, size))
        distances = np.linalg.norm(points[sources] - points[targets], axis=1) + random.normal(0, noise, size)
        distances = np.where(random.random(size) < nonsense, random.choice(ODD_VALUES, size), distances)
        extras = {
            "variances": random.choice(ODD_VALUES, size),
            "rss": -random.choice([*ODD_VALUES, 80], size),
            "first_path": -random.choice([*ODD_VALUES, 90], size),
            "time_offsets": random.choice([0, 0, -0.05, -0.9, 0.3, -7, np.nan], size),
        }
        extras = {name: values for name, values in extras.items() if random.random() < 0.15}
        yield Ranges(time + (random.random() < 0.02) * 1e7, IDS, sources, targets, distances, **extras)


def assert_sound(estimate):
    placed = estimate.status != "lost"
    assert np.isfinite(estimate.positions[placed]).all()
    assert np.isfinite(estimate.velocities[placed]).all()
    assert np.isnan(estimate.positions[~placed]).all()
    for covariances in (estimate.covariances[placed], estimate.velocity_covariances[placed]):
        assert np.isfinite(covariances).all()
        sizes = np.abs(covariances).max(axis=(1, 2), keepdims=True)
        assert (np.abs(covariances - covariances.transpose(0, 2, 1)) <= 1e-12 * sizes).all()
        assert (np.linalg.eigvalsh(covariances) > 0).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_any_input_gives_finite_positions_and_positive_definite_covariances(method, seed):
    random = np.random.default_rng(seed)
    points, tracker = random_site(random, method)
    for step, ranges in enumerate(random_messages(random, points, 90)):
        with contextlib.suppress(InputError):
            assert_sound(tracker.update(ranges))
        if not step % 10:
            assert_sound(tracker.predict(ranges.time + 2))
            assert np.isfinite(list(tracker.report().beacon_residuals.values())).all()
            tracker.links(ranges.time)


def shuffled(ranges, random):
    """The same ranges with ids and links in another order, and some links turned round."""
    order, ranges = random.permutation(len(ranges.ids)), ranges.select(random.permutation(len(ranges)))
    ends = np.argsort(order)[np.stack((ranges.sources, ranges.targets))]
    ends = np.where(random.random(len(ranges)) < 0.5, ends, ends[::-1])
    return Ranges(ranges.time, [ranges.ids[place] for place in order], *ends, ranges.distances)


def assert_agree(hall, first, second, change, shift=0.0, singly=False, tolerance=1e-4):
    for time in ticks(0, 0.4 if singly else 2):
        ranges = hall.ranges(time).select(hall.random.random(len(hall.sources)) < 0.95)
        for message in one_by_one(ranges) if singly else [ranges]:
            expected, estimate = first.update(message), second.update(change(message))
    assert estimate.ids == expected.ids
    assert estimate.status.tolist() == expected.status.tolist()
    np.testing.assert_allclose(estimate.positions - shift, expected.positions, atol=tolerance, rtol=0)
    np.testing.assert_allclose(estimate.covariances, expected.covariances, atol=tolerance, rtol=1e-2)


@pytest.mark.parametrize("beacons", [CORNERS, CEILING], ids=["2d", "3d"])
def test_results_do_not_depend_on_the_order_of_nodes_links_or_beacons(method, beacons):
    hall = Hall(beacons)
    backwards = hall.tracker(method, dict(reversed(beacons.items())))
    assert_agree(hall, hall.tracker(method), backwards, lambda ranges: shuffled(ranges, hall.random))


@pytest.mark.parametrize("singly", [False, True], ids=["rounds", "singly"])
@pytest.mark.parametrize("beacons", [CORNERS, CEILING], ids=["2d", "3d"])
def test_results_do_not_depend_on_the_origin_of_the_map_or_of_time(method, beacons, singly):
    hall = Hall(beacons)
    shift = np.array((512_345.678, 5_412_345.678, 0))[: len(beacons["A"])]
    on_map = hall.tracker(method, {name: point + shift for name, point in beacons.items()})

    def in_epoch(ranges):
        return Ranges(ranges.time + 1.8e9, ranges.ids, ranges.sources, ranges.targets, ranges.distances)

    assert_agree(hall, hall.tracker(method), on_map, in_epoch, shift, singly, tolerance=1e-3)
