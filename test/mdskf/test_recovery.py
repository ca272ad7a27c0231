import numpy as np
import pytest
from world import CORNERS, World, one_at_a_time, tags_only

from mdskf_ros.core import Ranges

SEEDS = range(3)


def multi_hop(seed, columns=7, rows=5):
    """Neighbours 6 m apart that hear each other to 13 m, so that most hear one beacon or none."""
    width, depth = 6 * columns + 2, 6 * rows + 2
    centres = [(4 + 6 * x, 4 + 6 * y) for x in range(columns) for y in range(rows)]
    beacons = {"A": (0, 0), "B": (width, 0), "C": (width, depth), "D": (0, depth)}
    world = World(beacons=beacons, seed=seed, centres=centres, rate=5)
    world.linked = lambda time, a, b, distance: distance < 13
    return world


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("singly", [False, True])
def test_the_start_needs_no_guess(seed, singly):
    world = World(seed=seed)
    run = world.run(world.tracker(), 2, one_at_a_time(world) if singly else None)
    assert run.errors.max() < 0.3
    assert (run.status == "tracked").all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_multi_hop_network_starts_without_folds(seed):
    world = multi_hop(seed)
    run = world.run(world.tracker(), 3)
    assert run.errors.max() < 0.5
    assert (run.status == "tracked").mean() > 0.95


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["tags", "mesh", "singly", "large"])
def test_a_node_that_is_carried_off_is_found_and_the_others_stay(seed, kind):
    world = World(nodes=45 if kind == "large" else 4, seed=seed, rate=5 if kind == "large" else 10)
    world.linked = tags_only if kind == "tags" else world.linked
    tracker, messages = world.tracker(), one_at_a_time(world) if kind == "singly" else None
    world.run(tracker, 5, messages)
    world.centres[0] += (8, 3) if world.centres[0, 0] < 10 else (-8, -3)
    run = world.run(tracker, 4, messages)
    assert run.errors[:, 1:].max() < 0.25
    assert run.since(7).errors.max() < 0.25
    assert not ((run.status == "tracked") & (run.errors > 1))[1:].any()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mirrored_network_turns_over_when_a_third_beacon_is_heard(seed):
    for side in (1, -1):
        world = World(beacons={"A": (0, 0), "B": (20, 0), "C": (10, 18 * side)}, seed=seed)
        world.centres[:, 1] *= side
        world.linked = lambda time, a, b, distance: a != "C" or (time >= 6 and b < "n002")
        run = world.run(world.tracker(), 10)
        assert (run.since(0, 6).status == "ambiguous").all()
        assert run.since(8).errors.max() < 0.3
        assert (run.since(8).status == "tracked").all()
        assert not ((run.status == "tracked") & (run.errors > 1)).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fold_opens_out(seed):
    world = multi_hop(seed)
    tracker = world.tracker()
    world.run(tracker, 5)
    positions = tracker.method.filter.state.positions
    folded = positions[0] > 8
    positions[0, folded] = 16 - positions[0, folded]
    assert world.run(tracker, 4).since(7).errors.max() < 0.4


@pytest.mark.parametrize("nodes", [4, 45])
def test_late_ranges_are_used(nodes):
    world = World(nodes, speed=1)

    def messages(time):
        fresh, late = world.ranges(time), world.ranges(time - 0.5)
        for ranges, chosen in ((fresh, fresh.targets == 4), (late, late.targets > 4)):
            yield Ranges(
                ranges.time, ranges.ids, ranges.sources[chosen], ranges.targets[chosen], ranges.distances[chosen]
            )

    tracker = world.tracker()
    run = world.run(tracker, 8, messages).since(4)
    assert "late" not in tracker.report().rejected
    assert run.errors.mean() < 0.25  # Taken as fresh, they would be 0.5 m behind.
    assert run.inside95.mean() > 0.8


@pytest.mark.parametrize("nodes", [3, 45])
def test_a_silent_node_coasts_is_lost_and_returns(nodes):
    world = World(nodes, rate=5)
    world.linked = lambda time, a, b, distance: "n000" not in (a, b) or not (time < 2 or 6 < time < 16)
    run = world.run(world.tracker(), 20)
    for start, end, status in (
        (0, 2, ""),
        (2, 7, "tracked"),
        (8, 11, "coasting"),
        (11.5, 16, "lost"),
        (17, 20, "tracked"),
    ):
        assert set(run.since(start, end).status[:, 0]) == {status}
    coasting = run.since(6.1, 11)
    assert (np.diff(np.trace(coasting.covariances[:, 0], axis1=1, axis2=2)) > 0).all()
    assert coasting.inside95[:, 0].mean() > 0.8
    assert run.since(17).errors.max() < 0.25
    assert run.errors[:, 1:].max() < 0.25


def test_accuracy_holds_while_the_network_grows_and_shrinks():
    world = World(nodes=60, rate=5)

    def present(time, name):
        return name in CORNERS or int(name[1:]) < 20 or 3 + int(name[1:]) / 20 < time < 10

    world.linked = lambda time, a, b, distance: present(time, a) and present(time, b)
    tracker, kinds = world.tracker(coast_after=1, lost_after=1, forget_after=1), []
    for seconds in (4, 6, 5):
        run = world.run(tracker, seconds).since(2)
        kinds.append(type(tracker.method.filter.covariance).__name__)
        assert run.errors[:, :20].mean() < 0.035
        assert run.errors[:, :20].max() < 0.15
        assert (run.status[:, :20] == "tracked").all()
    assert kinds == ["JointCovariance", "BlockCovariance", "JointCovariance"]


@pytest.mark.parametrize("nodes", [2, 45])
@pytest.mark.parametrize("singly", [False, True])
def test_tags_that_sleep_between_bursts_are_found_by_each_burst(nodes, singly):
    world = World(nodes, rate=0.25, speed=1)
    world.linked = tags_only

    def bursts(time):
        whole = world.ranges(time)
        for k in np.argsort(whole.targets, kind="stable"):
            yield Ranges(
                time, whole.ids, whole.sources[k : k + 1], whole.targets[k : k + 1], whole.distances[k : k + 1]
            )

    run = world.run(world.tracker(), 100 if nodes == 2 else 40, bursts if singly else None).since(12)
    assert run.errors.mean() < 0.15
    assert run.inside95.mean() > 0.9
    assert (run.status == "tracked").mean() > 0.9
