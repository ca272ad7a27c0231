"""mds, gram_kf and ekf, through the tracker."""

import numpy as np
import pytest

from benchmarks.literal import LiteralFilter
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.methods import method_class
from mdskf_ros.core.ranges import Ranges
from mdskf_ros.core.site import NodePrior
from mdskf_ros.core.tracker import Tracker

SQUARE = [(0, 0), (20, 0), (0, 20), (20, 20)]
SOLID = [(0, 0, 0), (20, 0, 8), (0, 20, 9), (20, 20, 1), (10, 10, 15)]
every_method = pytest.mark.parametrize("method", ["mds", "gram_kf", "ekf"])


class Network:
    """Standing nodes and their ranges, with the paper's noise. The beacons range each other exactly."""

    def __init__(self, beacons, nodes, gamma=300.0, seed=0):
        self.random, self.gamma, self.count = np.random.default_rng(seed), gamma, len(beacons)
        if isinstance(nodes, int):
            nodes = self.random.uniform(2, 18, (nodes, len(beacons[0])))
        self.points = np.array([*beacons, *nodes], float)
        self.ids = [f"B{k}" for k in range(self.count)] + [f"n{k:02}" for k in range(len(nodes))]
        self.nodes = self.points[self.count :]
        self.linked = np.ones((len(self.ids),) * 2, bool)

    def tracker(self, method, nodes=None, **settings):
        beacons = dict(zip(self.ids, self.points[: self.count], strict=False))
        return Tracker(beacons, TrackerConfig(method=method, gamma=self.gamma, **settings), nodes)

    def matrix(self):
        noise = np.triu(self.random.normal(size=self.linked.shape), 1) / self.gamma
        noise[: self.count, : self.count] = 0
        distances = np.linalg.norm(self.points[:, None] - self.points, axis=2) * (1 + noise + noise.T)
        return np.where(self.linked & self.linked.T, distances, np.nan)

    def run(self, tracker, times=range(5)):
        return [tracker.update(Ranges.from_matrix(time, self.ids, self.matrix())) for time in times][-1]

    def errors(self, estimate):
        return np.linalg.norm(estimate.positions - self.nodes, axis=1)


@pytest.mark.parametrize(("beacons", "nodes", "gamma"), [(SQUARE, 16, 10), (SQUARE, 6, 1000), (SOLID, 5, 100)])
def test_gram_kf_equals_the_literal_equations(beacons, nodes, gamma):
    network = Network(beacons, nodes, gamma)
    tracker = network.tracker("gram_kf", sigma_w=3.0)
    literal = LiteralFilter(np.array(beacons, float), len(network.ids), gamma, 3.0)
    for time in range(15):
        network.nodes += network.random.uniform(0, 0.1, network.nodes.shape)
        matrix = network.matrix()
        estimate = tracker.update(Ranges.from_matrix(time, network.ids, matrix))
        np.testing.assert_allclose(estimate.positions, literal.update(matrix)[len(beacons) :], rtol=0, atol=1e-6)


def test_ekf_equals_the_textbook_update():
    network = Network(SQUARE, 3)
    ekf = network.tracker("ekf", sigma_w=0.5)
    state = network.run(ekf).positions.ravel()
    predicted = ekf.method._covariance + 0.5**2 * np.eye(6)
    ranges = Ranges.from_matrix(5, network.ids, network.matrix())

    def model(state):
        points = np.vstack((SQUARE, state.reshape(3, 2)))
        return np.linalg.norm(points[ranges.sources] - points[ranges.targets], axis=1)

    jacobian = np.transpose([(model(state + step) - model(state - step)) / 2e-5 for step in 1e-5 * np.eye(6)])
    spread = jacobian @ predicted @ jacobian.T + np.diag((ranges.distances / network.gamma) ** 2)
    expected = state + predicted @ jacobian.T @ np.linalg.solve(spread, ranges.distances - model(state))
    np.testing.assert_allclose(ekf.update(ranges).positions.ravel(), expected, rtol=0, atol=1e-6)


def test_gram_kf_restarts_when_a_node_joins():
    network = Network(SQUARE, 5, gamma=30)
    tracker = network.tracker("gram_kf", sigma_w=0.1)
    network.linked[-1] = False
    network.run(tracker)
    network.linked[-1] = True
    ranges = Ranges.from_matrix(5, network.ids, network.matrix())
    np.testing.assert_allclose(tracker.update(ranges).positions, network.tracker("mds").update(ranges).positions)


@every_method
@pytest.mark.parametrize("beacons", [SQUARE, SOLID])
def test_tracks_with_covariances_that_hold_the_truth(method, beacons):
    inside = []
    for seed in range(8):
        network = Network(beacons, 6, seed=seed)
        estimate = network.run(network.tracker(method))
        assert set(estimate.status) == {"tracked"}
        assert network.errors(estimate).max() < 0.3
        error = (estimate.positions - network.nodes)[:, :2, None]
        inside += list((error * np.linalg.solve(estimate.covariances[:, :2, :2], error)).sum(axis=(1, 2)) < 5.991)
    assert np.mean(inside) > 0.85


@every_method
def test_one_range_at_a_time(method):
    network = Network(SQUARE, 2)
    tracker = network.tracker(method)
    pairs = [(i, j) for j in (4, 5) for i in range(j)] * 3
    estimates = [
        tracker.update(Ranges(0.05 * step, network.ids, [i], [j], [network.matrix()[i, j]]))
        for step, (i, j) in enumerate(pairs)
    ]
    assert [estimate.status[0] for estimate in estimates[:3]] == ["ambiguous", "ambiguous", "tracked"]
    assert network.errors(estimates[-1]).max() < 0.3


@every_method
@pytest.mark.parametrize(
    "beacons", [SQUARE[:1], SQUARE[:2], [(0, 0), (10, 0), (20, 0)], [(0, 0, 0), (9, 0, 5), (20, 0, 1)]]
)
def test_too_few_or_collinear_beacons_are_ambiguous(method, beacons):
    network = Network(beacons, 5)
    assert set(network.run(network.tracker(method)).status) == {"ambiguous"}


@every_method
def test_a_node_on_two_links_is_ambiguous_and_one_with_no_path_to_a_beacon_is_lost(method):
    network = Network(SQUARE, 5)
    network.linked[6, 2:] = network.linked[7:, :7] = False
    assert list(network.run(network.tracker(method)).status) == ["tracked", "tracked", "ambiguous", "lost", "lost"]


@every_method
def test_a_network_is_tracked_though_no_node_hears_three_beacons(method):
    network = Network(
        SQUARE, [(2, 3), (9, 1), (17, 4), (18, 11), (16, 18), (10, 17), (3, 16), (1, 9), (7, 7), (13, 12)]
    )
    for beacon in range(4):
        order = np.linalg.norm(network.nodes - SQUARE[beacon], axis=1).argsort()
        network.linked[beacon, 4 + order[4:]] = False
    assert network.linked[:4, 4:].sum(axis=0).max() < 3
    statuses = network.run(network.tracker(method)).status
    assert set(statuses) == {"tracked"}


@every_method
def test_without_beacons_the_frame_is_steady(method):
    network = Network([], [(0, 0), (10, 0), (0, 10), (10, 10), (5, 5)])
    tracker = network.tracker(method)
    first, last = network.run(tracker, [0]), network.run(tracker, range(1, 10))
    assert set(last.status) == {"ambiguous"}
    np.testing.assert_allclose(last.positions, first.positions, atol=0.3)


@every_method
@pytest.mark.parametrize(("height", "true_z", "usual_z"), [(3, 0.5, 0.5), (3, 5.5, 0.5), (0.2, 2.7, 2.7)])
def test_level_beacons_leave_only_the_height_ambiguous(method, height, true_z, usual_z):
    network = Network([(x / 2, y / 2, height) for x, y in SQUARE], [(3, 4, true_z)], gamma=1000)
    estimate = network.run(network.tracker(method))
    assert estimate.status[0] == "tracked" and estimate.height_ambiguous[0]
    np.testing.assert_allclose(estimate.positions[0], (3, 4, usual_z), atol=0.15)
    assert 2 * np.sqrt(estimate.covariances[0, 2, 2]) > 5


@every_method
def test_a_height_limit_settles_the_side(method):
    network = Network([(x / 2, y / 2, 3) for x, y in SQUARE], [(3, 4, 5.5)], gamma=1000)
    estimate = network.run(network.tracker(method, {"*": NodePrior(min_height=3)}))
    assert not estimate.height_ambiguous[0]
    assert network.errors(estimate)[0] < 0.15 and estimate.covariances[0, 2, 2] < 0.1


@every_method
def test_a_silent_node_coasts_is_forgotten_and_returns(method):
    network = Network(SQUARE, 3)
    tracker = network.tracker(method, lost_after=4, forget_after=6)
    before = network.run(tracker)
    network.linked[4] = False
    coasting = network.run(tracker, [5, 6, 7])
    assert list(coasting.status) == ["coasting", "tracked", "tracked"]
    assert coasting.covariances[0].trace() > 10 * before.covariances[0].trace()
    later = network.run(tracker, range(8, 16))
    assert later.ids == ("n01", "n02")
    np.testing.assert_allclose(later.positions, network.nodes[1:], atol=0.3)
    network.linked[4] = True
    assert network.errors(network.run(tracker, [16])).max() < 0.3


@every_method
def test_too_many_nodes_are_refused(method):
    limit = method_class(method).max_nodes
    ids = [f"n{k}" for k in range(limit + 1)]
    with pytest.raises(InputError, match=str(limit)):
        Tracker({}, TrackerConfig(method=method)).update(Ranges(0, ids, [0] * limit, range(1, limit + 1), [1] * limit))


@every_method
@pytest.mark.parametrize("seed", range(12))
def test_any_input_gives_finite_positions_and_valid_covariances(method, seed):
    random = np.random.default_rng(seed)
    dimensions = 2 + seed % 2
    ids = [f"r{k}" for k in range(8)]
    beacons = {name: random.integers(0, 3, dimensions) * 10.0 for name in ids[: seed % 6]}
    settings = {"gamma": random.choice([0.01, 30, 1e9]), "max_speed": random.choice([0, 2, 1e3])}
    tracker, time = Tracker(beacons, TrackerConfig(method=method, dimensions=dimensions, **settings)), 0.0
    for _ in range(60):
        time += random.choice([0, 1e-6, 0.1, -0.3, 3, 500], p=[0.2, 0.2, 0.4, 0.1, 0.07, 0.03])
        ends = random.integers(0, 8, (2, random.choice([1, 3, 30])))
        distances = random.choice([1e-9, 1.0, 10.0, 25.0, 9e4], ends.shape[1])
        estimate = tracker.update(Ranges(time, ids, *ends, distances))
        placed = estimate.status != "lost"
        covariances = estimate.covariances[placed]
        assert np.isfinite(estimate.positions[placed]).all()
        np.testing.assert_allclose(covariances, covariances.transpose(0, 2, 1), rtol=1e-12)
        assert (np.linalg.eigvalsh(covariances) > 0).all()


@every_method
@pytest.mark.parametrize("side", [1, -1])
def test_a_position_hint_picks_the_mirror_image(method, side):
    network = Network(SQUARE[:2], [(5, 8 * side), (15, 6 * side)])
    estimate = network.run(network.tracker(method, {"n00": NodePrior(position=(3, 4 * side))}))
    assert network.errors(estimate).max() < 0.3


def test_ekf_widens_its_covariance_when_ranges_are_noisier_than_gamma_says():
    network = Network(SQUARE, 6, gamma=3000)
    tracker = network.tracker("ekf")
    network.gamma = 100
    estimate = network.run(tracker)
    claimed = np.sqrt(np.trace(estimate.covariances, axis1=1, axis2=2).mean())
    assert 0.5 < claimed / np.sqrt(np.mean(network.errors(estimate) ** 2)) < 2


@every_method
def test_the_order_of_nodes_and_the_origin_do_not_matter(method):
    network, shift = Network(SQUARE, 5, gamma=50), np.array([5e5, 6e6])
    plain = network.tracker(method)
    moved = Tracker(dict(zip(network.ids, SQUARE + shift, strict=False)), plain.config)
    for time in range(8):
        network.linked = network.random.random(network.linked.shape) > 0.1
        matrix, order = network.matrix(), network.random.permutation(len(network.ids))
        first = plain.update(Ranges.from_matrix(time, network.ids, matrix))
        second = moved.update(Ranges.from_matrix(time, [network.ids[k] for k in order], matrix[np.ix_(order, order)]))
        np.testing.assert_allclose(second.positions - shift, first.positions, rtol=0, atol=1e-6)
        np.testing.assert_allclose(second.covariances, first.covariances, rtol=0, atol=1e-6)


def test_a_missing_link_takes_its_newest_range_and_then_the_shortest_path():
    network = Network(SQUARE, [(5, 5), (15, 5)], gamma=1e9)
    tracker = network.tracker("mds", link_window=2)
    network.run(tracker, [0])
    network.linked[4, 5] = False
    assert network.errors(network.run(tracker, [1, 2])).max() < 1e-6
    estimate = network.run(tracker, [3])
    matrix = network.matrix()
    matrix[4, 5] = matrix[5, 4] = (matrix[4, :4] + matrix[5, :4]).min()
    expected = LiteralFilter(np.array(SQUARE, float), 6, 1e9, 1.0).update(matrix)[4:]
    np.testing.assert_allclose(estimate.positions, expected, rtol=0, atol=1e-6)
