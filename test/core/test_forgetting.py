import gc
import tracemalloc

from hall import CORNERS

from mdskf_ros.core import Ranges, Tracker, TrackerConfig

BRIEF = TrackerConfig(coast_after=0.5, lost_after=1, forget_after=2)


def test_a_silent_node_coasts_is_lost_is_forgotten_and_can_return(spy):
    tracker = Tracker(CORNERS, BRIEF)
    tracker.update(Ranges(0, ("gone", "A"), [0], [1], [4]))
    seen = []
    for time in (0.2, 0.8, 1.4, 2.1):
        estimate = tracker.update(Ranges(time, ("here", "A"), [0], [1], [4]))
        seen.append(dict(zip(estimate.ids, estimate.status, strict=True)).get("gone"))
    assert seen == ["tracked", "coasting", "lost", None]
    assert tracker.update(Ranges(2.2, ("gone", "A"), [0], [1], [4])).ids == ("gone", "here")
    links = tracker.method.seen[-1]
    assert tracker.method.roster.ids[links.sources[0]] == "gone"
    assert sorted(tracker.method.roster.pairs[:, links.rows[0]]) == [links.targets[0], links.sources[0]]


def test_a_silent_link_is_dropped_while_its_nodes_stay(spy):
    tracker = Tracker(CORNERS, BRIEF)
    tracker.update(Ranges(0, ("n", "B"), [0], [1], [4]))
    for step in range(30):
        tracker.update(Ranges(step / 10, ("n", "A"), [0], [1], [4]))
    [(slots, rows)] = tracker.method.kept
    assert slots.all()
    assert rows.tolist() == [False, True]
    assert tracker.method.seen[-1].rows.tolist() == [0]


def test_a_shorter_memory_applies_at_once(spy):
    tracker = Tracker(CORNERS)
    tracker.update(Ranges(0, ("gone", "A"), [0], [1], [4]))
    tracker.reconfigure(BRIEF)
    for time in (1, 2, 3):
        estimate = tracker.update(Ranges(time, ("here", "A"), [0], [1], [4]))
    assert estimate.ids == ("here",)


def test_endless_new_ids_take_no_more_memory(spy):
    tracker, peaks = Tracker(CORNERS, BRIEF), []
    tracemalloc.start()
    try:
        for lap in range(4):
            tracemalloc.reset_peak()
            for step in range(400 * lap, 400 * (lap + 1)):
                tracker.update(Ranges(step / 10, (f"n{step}", "A"), [0], [1], [4]))
                tracker.method.seen.clear()
                tracker.method.kept.clear()
            gc.collect()
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    assert peaks[3] < 1.15 * max(peaks[:2])
