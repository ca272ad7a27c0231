import numpy as np
import pytest

from mdskf_ros.core import NodePrior, Ranges, Tracker, TrackerConfig
from mdskf_ros.offline import replay
from mdskf_ros.sim import Simulator, load_scenario

CASES = {
    "whole rounds": ("room", {}, "mdskf", {}),
    "single links": ("room", {"messages": "link", "rate": 4}, "mdskf", {}),
    "height limits": ("ceiling", {"messages": "node"}, "mdskf", {"drone1": NodePrior(max_height=1)}),
    "many tags": ("tags", {"nodes": 80}, "mdskf", {}),
    "a sparse network": ("network", {"nodes": 90, "rate": 3}, "mdskf", {}),
    "another method": ("room", {"messages": "node"}, "mds", {}),
}


@pytest.mark.parametrize("merged", [1, 3])
@pytest.mark.parametrize("case", CASES)
def test_the_track_is_what_the_tracker_said_of_each_ranged_node(monkeypatch, case, merged):
    monkeypatch.setattr(replay, "_BATCH_UPDATES", 37)
    scenario, changes, method, priors = CASES[case]
    simulator = Simulator(load_scenario(scenario, **changes))
    single = [frame.ranges for frame in simulator.frames(2)]
    messages = [Ranges.merge(single[start : start + merged]) for start in range(0, len(single), merged)]
    tracker, labels, numbers = Tracker(simulator.beacons, TrackerConfig(method=method), priors), [], []
    for ranges in messages:
        estimate, ends = tracker.update(ranges), {ranges.ids[end] for end in (*ranges.sources, *ranges.targets)}
        for row, name in enumerate(estimate.ids):
            if name in ends and estimate.status[row] != "lost":
                labels.append((estimate.time, name, estimate.status_codes[row]))
                numbers.append([*estimate.positions[row], *estimate.covariances[row].flat])
    tracker.reset()
    track = replay.run_tracker(tracker, messages)
    assert list(zip(track.times, [track.ids[node] for node in track.nodes], track.status_codes, strict=True)) == labels
    np.testing.assert_allclose(np.c_[track.positions, track.covariances.reshape(len(track), -1)], numbers, atol=1e-9)
