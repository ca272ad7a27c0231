import numpy as np
import pytest
from world import World, tags_only

from mdskf_ros.core import NodePrior, Ranges


@pytest.mark.parametrize("noise", [0.02, 0.2, 1.0])
def test_the_noise_is_learned(noise):
    world = World(noise=noise)
    tracker = world.tracker()
    run = world.run(tracker, 15).since(5)
    learned = tracker.report().calibration
    assert learned.range_noise + 10 * learned.range_noise_growth == pytest.approx(noise, rel=0.2)
    assert run.errors.mean() < noise
    assert run.inside95.mean() > 0.9


def test_noise_that_grows_with_distance_is_learned():
    world = World(nodes=8, noise=0)
    world.excess = lambda time, a, b, distance: 0.05 * distance * world.rng.standard_normal()
    tracker = world.tracker()
    world.run(tracker, 10)
    learned = tracker.report().calibration
    assert learned.range_noise_growth == pytest.approx(0.05, rel=0.25)
    assert learned.range_noise < 0.1


@pytest.mark.parametrize("nodes", [5, 50])
def test_offset_and_scale_are_learned(nodes):
    world = World(nodes, rate=5)
    world.excess = lambda time, a, b, distance: 0.4 + 0.01 * distance
    tracker = world.tracker()
    run = world.run(tracker, 15).since(8)
    learned = tracker.report().calibration
    assert learned.range_offset + 2 * np.mean(list(learned.antenna_delays.values())) == pytest.approx(0.4, abs=0.05)
    assert learned.range_scale == pytest.approx(1.01, abs=0.004)
    assert run.errors.mean() < 0.05


def test_antenna_delays_are_learned():
    world = World(nodes=8)
    delays = dict(zip(world.ids, world.rng.normal(0, 0.05, len(world.ids)), strict=True))
    world.excess = lambda time, a, b, distance: delays[a] + delays[b]
    tracker = world.tracker()
    world.run(tracker, 30)
    learned = tracker.report().calibration.antenna_delays
    assert np.std([learned[name] - delays[name] for name in world.ids]) < 0.02


def test_agility_follows_the_motion():
    def agility(speed):
        world = World(nodes=2, speed=speed)
        tracker = world.tracker()
        run = world.run(tracker, 30).since(20)
        return np.mean(list(tracker.report().calibration.agility.values())), run.errors.mean()

    (still, still_error), (fast, fast_error) = agility(0), agility(3)
    assert fast > 20 * still
    assert still_error < 0.025
    assert fast_error < 0.08


@pytest.mark.parametrize("speed", [1, 4])
def test_a_node_that_has_long_stood_is_followed_when_it_dashes_off(speed):
    world = World(centres=[(5, 5)], speed=0)
    standing = world.truth
    world.truth = lambda time: standing(time) + np.array([speed * np.clip(time - 40, 0, 2), 0])
    run = world.run(world.tracker(), 46).since(40)
    assert run.errors.max() < 0.5 * speed
    assert run.errors.mean() < 0.07 * speed


def test_pinned_values_stay():
    world = World()
    world.excess = lambda time, a, b, distance: 0.3
    pins = {"range_noise": 0.07, "range_noise_growth": 0.001, "range_offset": 0.25, "range_scale": 1.002}
    nodes = {"n001": NodePrior(agility=2.0, antenna_delay=0.03)}
    tracker = world.tracker(nodes, agility=0.5, antenna_delay=0.02, **pins)
    run = world.run(tracker, 5)
    learned = tracker.report().calibration
    assert {name: getattr(learned, name) for name in pins} == pytest.approx(pins)
    assert learned.agility == pytest.approx(dict.fromkeys(world.names, 0.5) | {"n001": 2.0})
    assert learned.antenna_delays == pytest.approx(dict.fromkeys(world.ids, 0.02) | {"n001": 0.03})
    assert run.errors.mean() < 0.06


@pytest.mark.parametrize("nodes", [6, 45])
def test_blocked_links_and_wild_ranges_barely_matter(nodes):
    def error(excess):
        world = World(nodes, rate=5)
        world.excess = excess
        return world.run(world.tracker(), 12).since(3).errors.mean()

    def blocked(time, a, b, distance):
        wall = walls.setdefault((a, b, time // 3), rng.exponential(1.5) * (rng.random() < 0.2))
        return wall + 50 * (rng.random() < 0.02)

    walls, rng = {}, np.random.default_rng(1)
    assert error(blocked) < 0.02 + 2 * error(lambda *link: 0.0)


def test_a_range_that_says_it_is_poor_counts_for_little():
    def error(told):
        world = World(nodes=1, beacons={"A": (0, 0), "B": (20, 0), "C": (20, 15), "D": (0, 15), "E": (10, 15)})
        world.linked, world.excess = tags_only, lambda time, a, b, distance: -0.6 * (a == "E")

        def messages(time):
            ranges = world.ranges(time)
            variances = np.where(ranges.sources == 4, 4.0, 0.0025) if told else None
            yield Ranges(time, ranges.ids, ranges.sources, ranges.targets, ranges.distances, variances)

        return world.run(world.tracker(), 6, messages).since(2).errors.mean()

    assert error(told=True) < min(0.06, 0.5 * error(told=False))


def test_with_one_range_a_second_motion_is_not_taken_for_noise():
    world = World(nodes=1, rate=1, speed=0.5)
    world.linked = lambda time, a, b, distance: a == "ABCD"[int(time) % 4]
    tracker = world.tracker()
    assert world.run(tracker, 200).since(20).errors.mean() < 0.4
    assert tracker.report().calibration.range_noise < 0.2
