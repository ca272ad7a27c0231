import numpy as np
import pytest
from hall import CORNERS, Hall

from mdskf_ros.core import InputError, Ranges, Tracker, TrackerConfig, roster
from mdskf_ros.core.limits import MAX_ID_LENGTH, MAX_LINKS, MAX_NODES

IDS = ("n", "A", "B")


@pytest.fixture
def tracker(spy):
    return Tracker(CORNERS)


def test_impossible_values_are_counted_by_reason_and_the_rest_is_used(tracker):
    values = [0, -1, np.inf, -np.inf, np.nan, 1e7, 4, 5]
    tracker.update(Ranges(0, IDS, [0] * 8, [1] * 6 + [0, 2], values))
    report = tracker.report()
    assert report.rejected == {"zero": 1, "negative": 1, "not finite": 3, "absurd": 1, "to itself": 1}
    assert report.accepted == 1
    assert tracker.method.seen[0].distances.tolist() == [5]


@pytest.mark.parametrize(
    "ranges", [Ranges(9, IDS, [0], [1], [0]), Ranges(9, (), [], [], []), Ranges(9, IDS, [], [], [])]
)
def test_a_message_with_nothing_to_use_changes_nothing(tracker, ranges):
    estimate = tracker.update(ranges)
    assert (estimate.time, estimate.ids, tracker.time, tracker.method.seen) == (9, (), -np.inf, [])


def test_placeholders_for_unknown_extras_become_nan(tracker):
    extras = {"variances": [0, -1, 0.01], "rss": [-np.inf, -80, -70], "first_path": [-90, -91, 65535]}
    tracker.update(Ranges(0, (*IDS, "C"), [0, 0, 0], [1, 2, 3], [4, 5, 6], **extras))
    links = tracker.method.seen[0]
    np.testing.assert_equal(links.variances, [np.nan, np.nan, 0.01])
    np.testing.assert_equal(links.rss, [np.nan, -80, -70])
    np.testing.assert_equal(links.first_path, [-90, -91, np.nan])


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize(
    ("delay", "reverse", "value", "count"),
    [
        (0.004, True, 4, 1),
        (0, True, 4, 1),
        (-0.004, True, 4, 1),
        (0, False, 4, 1),
        (0.006, True, 4, 2),
        (0.004, True, 4.01, 2),
        (0.004, False, 4, 2),
    ],
)
def test_a_reversed_link_with_an_equal_value_within_5_ms_is_one_measurement(
    tracker, merged, delay, reverse, value, count
):
    parts = [Ranges(1.8e9, IDS, [0], [1], [4]), Ranges(1.8e9 + delay, IDS, [int(reverse)], [int(not reverse)], [value])]
    for ranges in [Ranges.merge(parts)] if merged else parts:
        tracker.update(ranges)
    assert sum(len(links.rows) for links in tracker.method.seen) == tracker.report().accepted == count
    assert tracker.report().rejected == ({"duplicate": 1} if count == 1 else {})


def test_duplicates_are_found_among_many_ranges_of_one_pair(tracker):
    tracker.update(Ranges(0, IDS, [0, 0, 1], [1, 1, 0], [4, 5, 4]))
    assert sorted(tracker.method.seen[0].distances) == [4, 5]


@pytest.mark.parametrize("size", [3, 300])
def test_a_matrix_counts_equal_directions_once_and_ignores_its_diagonal(size):
    matrix = np.full((size, size), np.nan)
    matrix[:3, :3] = [[7, 1, 2], [1, 0, np.nan], [2.5, 3, np.nan]]
    ranges = Ranges.from_matrix(0, list(map(str, range(size))), matrix.ravel(), rss=-matrix)
    assert list(zip(ranges.sources, ranges.targets, ranges.distances, strict=True)) == [
        (0, 1, 1),
        (0, 2, 2),
        (2, 0, 2.5),
        (2, 1, 3),
    ]
    np.testing.assert_equal(ranges.rss, -ranges.distances)


def test_a_pair_keeps_its_newest_range_and_the_mean_of_two_directions(tracker):
    tracker.update(Ranges(1, IDS, [0, 1, 0, 0], [1, 0, 2, 2], [4, 5, 6, 7], time_offsets=[0, 0, 0, -0.1]))
    tracker.update(Ranges(0.5, IDS, [0], [1], [9]))
    assert tracker.links(1).distances.tolist() == [4.5, 6]


def test_a_repeated_layout_reaches_the_method_as_the_same_arrays(tracker):
    for time, target in enumerate([1, 2, 1]):
        tracker.update(Ranges(time / 10, list(IDS), [0], [target], [4]))
    first, other, again = tracker.method.seen
    assert all(getattr(first, name) is getattr(again, name) for name in ("sources", "targets", "rows"))
    assert other.rows.tolist() != first.rows.tolist()


def test_a_caller_may_refill_its_arrays(tracker):
    ranges = Ranges(0, IDS, [0], [1], [4])
    tracker.update(ranges)
    ranges.time, ranges.targets[0] = 0.1, 2
    tracker.update(ranges)
    assert [tracker.method.roster.ids[links.targets[0]] for links in tracker.method.seen] == ["A", "B"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, IDS, [0], [1, 2], [4]), "one length"),
        ((0, IDS, [0], [1], [4], [1, 2]), "2 variances for 1 ranges"),
        ((0, IDS, [0.5], [1], [4]), "whole-number"),
        ((0, IDS, [0], [1], ["far"]), "malformed"),
        ((1e9, IDS, [0], [3], [4]), "index 3"),
        ((0, IDS, [-1], [1], [4]), "index -1"),
        ((0, ("m", "m"), [0], [1], [4]), "'m' is listed twice"),
        ((0, ("m", " "), [0], [1], [4]), "empty"),
        ((0, ("m", 7), [0], [1], [4]), "not text"),
        ((0, ("m", ["A"]), [0], [1], [4]), "flat list"),
        ((0, ("m", "=1+1"), [0], [1], [4]), "formula"),
        ((0, ("m", "x" * (MAX_ID_LENGTH + 1)), [0], [1], [4]), f"limit is {MAX_ID_LENGTH}"),
        ((np.nan, IDS, [0], [1], [4]), "not a time"),
        ((1.8e18, IDS, [0], [1], [4]), "not a time in seconds"),
        ((0, ["x"] * (MAX_NODES + 1), [0], [1], [4]), f"{MAX_NODES} nodes"),
        ((0, IDS, *np.broadcast_to(1, (3, MAX_LINKS + 1))), f"{MAX_LINKS} links"),
    ],
)
def test_a_malformed_message_is_refused_each_time_and_changes_nothing(tracker, arguments, cause):
    tracker.update(Ranges(0, IDS, [0], [1], [4]))
    for _ in range(2):
        with pytest.raises(InputError, match=cause):
            tracker.update(Ranges(*arguments))
    assert (tracker.time, tracker.predict(0).ids, len(tracker.method.seen)) == (0, ("n",), 1)


def test_a_matrix_of_the_wrong_size_is_refused():
    with pytest.raises(InputError, match="3×3 = 9 ranges, not 8"):
        Ranges.from_matrix(0, IDS, np.ones(8))


def test_ids_beyond_the_limit_are_refused_while_known_nodes_go_on(spy, monkeypatch):
    monkeypatch.setattr(spy, "max_nodes", 6)
    tracker = Tracker(CORNERS, TrackerConfig(method="ekf"))
    tracker.update(Ranges(0, IDS, [0], [1], [4]))
    with pytest.raises(InputError, match="limit of method ekf is 6"):
        tracker.update(Ranges(0.1, ("p", "q"), [0], [1], [4]))
    assert tracker.update(Ranges(0.2, IDS, [0], [1], [4])).ids == ("n",)
    assert tracker.update(Ranges(0.3, ("p", "A"), [0], [1], [4])).ids == ("n", "p")


def test_too_many_pairs_enrol_nobody(tracker, monkeypatch):
    monkeypatch.setattr(roster, "MAX_LINKS", 2)
    with pytest.raises(InputError, match="more than 2 pairs"):
        tracker.update(Hall().ranges(0))
    assert tracker.update(Ranges(0, IDS, [0], [1], [4])).ids == ("n",)
