import numpy as np
import pytest
from world import CEILING, World, tags_only

from mdskf_ros.core import NodePrior
from mdskf_ros.core.mds import register

FEW_BEACONS = {
    "one": {"A": (0, 0)},
    "two": {"A": (0, 0), "B": (20, 0)},
    "in a line": {"A": (0, 0), "B": (20, 0), "C": (8, 0), "D": (14, 0.02)},
}


@pytest.mark.parametrize("layout", FEW_BEACONS)
@pytest.mark.parametrize("meshed", [False, True])
def test_too_few_beacons_leave_every_node_ambiguous(layout, meshed):
    world = World(beacons=FEW_BEACONS[layout])
    world.linked = world.linked if meshed else tags_only
    assert (world.run(world.tracker(), 4).status == "ambiguous").all()


def test_a_node_held_by_too_few_links_is_ambiguous():
    world = World()
    world.linked = lambda time, a, b, distance: "n000" not in (a, b) or a in ("A", "B") or not 3 < time < 8
    run = world.run(world.tracker(), 10)
    assert set(run.since(5.5, 8).status[:, 0]) == {"ambiguous"}
    assert set(run.since(9).status[:, 0]) == set(run.status[:, 1:].flat) == {"tracked"}
    assert run.since(9).errors.max() < 0.2


def test_a_node_that_returns_on_one_link_is_ambiguous_at_once():
    world = World(nodes=2)
    world.linked = lambda time, a, b, distance: "n000" not in (a, b) or time < 3 or (time >= 10 and a == "A")
    assert set(world.run(world.tracker(), 12).since(10).status[:, 0]) == {"ambiguous"}


def test_a_group_that_hangs_on_two_nodes_is_ambiguous():
    world = World(centres=[(5, 5), (5, 11), (12, 4), (16, 7), (12, 11), (17, 12)])
    world.linked = lambda time, a, b, distance: a.startswith("n") or b < "n002"
    status = world.run(world.tracker(), 3).status
    assert (status[:, :2] == "tracked").all()
    assert (status[:, 2:] == "ambiguous").all()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("meshed", [False, True])
def test_a_hint_settles_a_mirror(side, meshed):
    world = World(nodes=5 if meshed else 1, beacons=FEW_BEACONS["two"], seed=2)
    world.centres[:, 1] = side * (world.centres[:, 1] + 3)
    run = world.run(world.tracker({"n000": NodePrior(position=(10, 8 * side))}), 4)
    assert run.errors.max() < 0.4
    assert (run.status == "tracked").all()


@pytest.mark.parametrize("nodes", [6, 42])
def test_with_no_beacons_the_shape_is_tracked_in_a_steady_frame(nodes):
    world = World(nodes, beacons={}, rate=5, speed=0.5)
    world.turns[: nodes // 2] = 0
    run = world.run(world.tracker(), 30).since(2)
    assert (run.status == "ambiguous").all()
    for positions, truth in zip(run.positions, run.truth, strict=True):
        assert np.linalg.norm(register(positions, truth)(positions) - truth, axis=1).mean() < 0.1
    assert np.linalg.norm(np.diff(run.positions, axis=0), axis=2).max() < 0.35
    standing = run.since(15).positions[:, : nodes // 2]
    assert np.linalg.norm(standing - standing[0], axis=2).max() < 1
    assert np.trace(run.covariances, axis1=2, axis2=3).max() < 30


@pytest.mark.parametrize(("beacon_height", "heights"), [(3, (0.3, 1, 1.5)), (0.3, (1.5, 2, 3))])
@pytest.mark.parametrize("meshed", [False, True])
def test_level_beacons_leave_only_the_height_in_doubt(beacon_height, heights, meshed):
    world = World(3, {name: (x, y, beacon_height) for name, (x, y, _) in CEILING.items()}, heights=heights, noise=0.02)
    world.linked = world.linked if meshed else tags_only
    run = world.run(world.tracker(), 8).since(1)
    assert (run.status == "tracked").all()
    assert run.height_ambiguous.all()
    assert run.errors.mean() < 0.05
    assert np.abs(run.positions - run.truth)[..., 2].mean() < 0.4
    mirrored = 2 * beacon_height - run.truth[..., 2]
    assert (np.abs(run.positions[..., 2] - mirrored) < 2 * np.sqrt(run.covariances[..., 2, 2])).mean() > 0.95


@pytest.mark.parametrize(("prior", "height"), [(NodePrior(min_height=3), 6), (NodePrior(max_height=2.5), 0.5)])
def test_a_height_limit_settles_the_side(prior, height):
    world = World(2, CEILING, heights=(height, height), noise=0.02)
    world.linked, world.excess = tags_only, lambda *link: 0.2
    run = world.run(world.tracker({"*": prior}), 15).since(5)
    assert not run.height_ambiguous.any()
    deviations = np.sqrt(run.covariances[..., 2, 2])
    assert (np.abs(run.positions[..., 2] - height) < 2 * deviations).mean() > 0.9
    assert deviations.mean() < 1.2


def test_a_fixed_height_uses_slant_ranges():
    world = World(2, {name: (x, y, 8) for name, (x, y, _) in CEILING.items()}, heights=(0.4, 0.4))
    world.linked, world.excess = tags_only, lambda time, a, b, distance: 0.003 * distance
    run = world.run(world.tracker({"*": NodePrior(height=0.4)}), 6)
    np.testing.assert_allclose(run.positions[..., 2], 0.4)
    assert run.covariances[..., 2, 2].max() < 1e-4
    assert not run.height_ambiguous.any()
    assert run.errors.mean() < 0.07


def test_beacons_at_several_heights_fix_all_three_axes():
    beacons = CEILING | {"B": (20, 0, 8), "D": (0, 15, 8), "E": (10, 7, 0)}
    world = World(3, beacons, heights=(1, 5, 9), noise=0.02)
    run = world.run(world.tracker(), 5)
    assert (run.status == "tracked").all()
    assert not run.height_ambiguous.any()
    assert np.linalg.norm(run.positions - run.truth, axis=2).mean() < 0.1


def test_beacons_on_one_wall_leave_the_floor_plan_ambiguous():
    world = World(2, {"A": (0, 0, 0), "B": (20, 0, 0), "C": (20, 0, 5), "D": (0, 0, 5)}, heights=(1, 2))
    assert (world.run(world.tracker(), 3).status == "ambiguous").all()
