"""Beacons, links and settings that change while the tracker runs."""

import numpy as np
import pytest
from world import World

from mdskf_ros.core import Ranges, TrackerConfig


@pytest.mark.parametrize("seed", range(3))
def test_a_mesh_that_started_from_two_beacons_takes_the_side_that_later_ones_show(seed):
    world = World(45, seed=seed)
    world.linked = lambda time, a, b, distance: time >= 2 or a not in "BD"
    run = world.run(world.tracker(), 4)
    assert (run.status[-1] == "tracked").all()
    assert run.errors[run.status == "tracked"].max() < 0.5


@pytest.mark.parametrize("nodes", [6, 45])
def test_an_island_that_has_drifted_is_not_tracked_until_it_is_back_in_place(nodes):
    world = World(nodes)
    island = set(world.names[: nodes // 2])
    world.linked = lambda time, a, b, distance: not 2 < time < 10 or (a in island) == (b in island)
    run = world.run(world.tracker(), 11).since(10)
    assert (run.status[-1] == "tracked").all()
    assert run.errors[run.status == "tracked"].max() < 1


def test_nodes_of_a_large_mesh_whose_ranges_all_come_late_do_not_run_away():
    world = World(45)

    def messages(time):
        for stamp, late in ((time, False), (time - 0.5, True)):
            ranges = world.ranges(stamp)
            chosen = (ranges.targets % 3 == 0) == late
            yield Ranges(stamp, ranges.ids, ranges.sources[chosen], ranges.targets[chosen], ranges.distances[chosen])

    assert np.nanmax(world.run(world.tracker(), 5, messages).errors) < 1


@pytest.mark.parametrize("pin", [{"range_scale": 1.2}, {"range_offset": 1.0}])
def test_a_wrong_pin_leaves_no_trace_once_it_is_lifted(pin):
    world = World()
    tracker = world.tracker(**pin)
    world.run(tracker, 3)
    tracker.reconfigure(TrackerConfig())
    assert world.run(tracker, 4).errors[-10:].mean() < 0.1
