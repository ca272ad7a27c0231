import copy
import pickle
from dataclasses import fields

import numpy as np
import pytest
from hall import CORNERS, Hall

from mdskf_ros.core import Estimate, InputError, Ranges, Tracker
from mdskf_ros.core.config import METHODS


def assert_same(first, second):
    for item in fields(Estimate):
        np.testing.assert_array_equal(getattr(first, item.name), getattr(second, item.name))


@pytest.mark.parametrize("method", METHODS)
def test_an_estimate_never_changes_and_predicting_changes_nothing(method):
    hall, twin = Hall(), Hall()
    tracker, other = hall.tracker(method), twin.tracker(method)
    unread, expected = hall.run(tracker, 0, 0.3), copy.deepcopy(twin.run(other, 0, 0.3))
    tracker.predict(50).positions[:] = 0
    tracker.predict(0.3).covariances[:] = 0
    tracker.report()
    assert_same(hall.run(tracker, 0.4, 0.6), twin.run(other, 0.4, 0.6))
    tracker.update(Ranges(0.7, ("another", "A"), [0], [1], [4]))
    assert_same(unread, expected)


def test_ids_are_sorted_and_stay_one_object_while_the_nodes_stay(spy):
    tracker = Tracker(CORNERS)
    names = [f"n{number}" for number in np.random.default_rng(0).permutation(30)]
    for part in (names[:1], names[1:4], names[4:20], names[20:22], names[22:]):
        first = tracker.update(
            Ranges(len(part) / 100, (*part, "A"), range(len(part)), [len(part)] * len(part), [4] * len(part))
        )
    assert first.ids == tuple(sorted(names))
    assert first.last_ranged[first.ids.index(names[0])] == 0.01
    assert tracker.update(Ranges(1, ("n0", "B"), [0], [1], [4])).ids is first.ids


def test_reading_positions_reads_nothing_else_of_a_lazy_solution(spy, monkeypatch):
    class OnlyPositions:
        positions = np.array([[1.0, 2.0], [3.0, 4.0]])

    monkeypatch.setattr(spy, "lazy", True)
    monkeypatch.setattr(spy, "solution", lambda self, time: OnlyPositions)
    tracker = Tracker(CORNERS)
    tracker.update(Ranges(0, ("z", "A"), [0], [1], [4]))
    estimate = tracker.update(Ranges(6, ("a", "A"), [0], [1], [4]))
    np.testing.assert_equal(estimate.positions, [tracker.site.origin + np.array((3, 4)), [np.nan, np.nan]])


def test_every_number_of_a_lost_node_is_nan(spy):
    tracker = Tracker(CORNERS)
    tracker.update(Ranges(0, ("n", "A"), [0], [1], [4]))
    lost = tracker.predict(6)
    assert lost.status.tolist() == ["lost"]
    for numbers in (lost.positions, lost.velocities, lost.covariances, lost.velocity_covariances):
        assert np.isnan(numbers).all()


def test_an_estimate_pickles_as_plain_arrays():
    hall = Hall()
    estimate = hall.run(hall.tracker("mds"), 0, 0)
    loaded = pickle.loads(pickle.dumps(estimate))
    assert type(loaded) is Estimate
    assert_same(loaded, estimate)


def test_a_prediction_needs_a_time(spy):
    with pytest.raises(InputError, match="not a time"):
        Tracker(CORNERS).predict(np.nan)
