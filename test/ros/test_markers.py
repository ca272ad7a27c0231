import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import Marker, MarkerArray

from mdskf_ros.core import Estimate, Status
from mdskf_ros.core.report import Density, LinkStates
from mdskf_ros.core.site import Site
from mdskf_ros.ros.conversions import to_header, xyz
from mdskf_ros.ros.markers import MarkerView, TruthView, style

SITE = Site({"A": (0, 0), "B": (20, 0), "C": (0, 20)})
NO_LINKS = LinkStates((), *[np.zeros(0, int)] * 2, *[np.zeros(0)] * 2)


def estimate_of(nodes, time=0.0, status=None, covariance=None):
    positions = np.array(list(nodes.values()), float).reshape(len(nodes), -1 if nodes else 2)
    count, dimensions = positions.shape
    covariances = np.tile(np.eye(dimensions) if covariance is None else covariance, (count, 1, 1))
    codes = np.array(status or [Status.TRACKED] * count, int)
    positions[codes == Status.LOST] = covariances[codes == Status.LOST] = np.nan
    flags, times = np.zeros(count, bool), np.full(count, time)
    return Estimate(time, tuple(nodes), positions, 0 * positions, covariances, covariances, codes, flags, times)


def as_received(data):
    """The markers as a subscriber gets them, checked for all that makes RViz reject one."""
    markers = deserialize_message(data, MarkerArray).markers
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    for marker in (marker for marker in markers if marker.action == Marker.ADD):
        assert marker.header.frame_id == "map"
        assert np.isfinite([xyz(point) for point in (marker.pose.position, *marker.points)]).all()
        assert min(xyz(marker.scale)) > 0 and marker.color.a > 0 and marker.pose.orientation.w == 1
        assert marker.lifetime.sec == 5 and not (marker.frame_locked or marker.mesh_resource or marker.texture_resource)
        assert marker.text if marker.type == Marker.TEXT_VIEW_FACING else marker.points
        assert len(marker.colors) in (0, len(marker.points))
        assert len(marker.points) % {Marker.LINE_LIST: 2, Marker.TRIANGLE_LIST: 3}.get(marker.type, 1) == 0
    return markers


def draw(estimate, view=None, site=SITE, links=NO_LINKS, density=None):
    return as_received((view or MarkerView()).draw(estimate, site, links, density, to_header(estimate.time, "map")))


def shown(markers, namespace):
    return [marker for marker in markers if marker.ns == namespace and marker.action == Marker.ADD]


def points_in(markers, namespace):
    return np.array([xyz(point) for marker in shown(markers, namespace) for point in marker.points])


def test_nodes_are_labelled_and_coloured_by_status():
    nodes = {"a": (1, 1), "b": (2, 2), "c": (3, 3), "d": (4, 4)}
    markers = draw(estimate_of(nodes, status=[Status.TRACKED, Status.LOST, Status.COASTING, Status.AMBIGUOUS]))
    assert points_in(markers, "nodes").tolist() == [[1, 1, 0], [3, 3, 0], [4, 4, 0]]
    assert [(c.r, c.g, c.b, c.a) for c in shown(markers, "nodes")[0].colors] == list(
        map(pytest.approx, style.STATUS.values())
    )
    assert [marker.text for marker in shown(markers, "node_labels")] == ["a", "c (coasting)", "d (ambiguous)"]
    assert [marker.text for marker in shown(markers, "beacon_labels")] == ["A", "B", "C"]
    assert points_in(markers, "beacons") == pytest.approx(np.array([[0, 0, 0], [20, 0, 0], [0, 20, 0]]))


def test_labels_hold_only_letters_that_rviz_can_draw():
    markers = draw(estimate_of({"Küche": (1, 1), "門": (2, 2)}))
    assert [marker.text for marker in shown(markers, "node_labels")] == ["Kuche", "\\u9580"]


def test_the_ellipse_is_the_95_percent_contour():
    covariance = np.array([[4.0, 1.5], [1.5, 1.0]])
    offsets = points_in(draw(estimate_of({"a": (5, 6)}, covariance=covariance)), "covariances")[:, :2] - (5, 6)
    distances = np.einsum("ki,ij,kj->k", offsets, np.linalg.inv(covariance), offsets)
    assert distances == pytest.approx(-2 * np.log(0.05), rel=1e-3)


def test_a_bar_shows_the_uncertainty_of_height():
    site = Site({"A": (0, 0, 3), "B": (9, 0, 3), "C": (0, 9, 3)})
    heights = points_in(draw(estimate_of({"a": (5, 6, 1)}), site=site), "covariances")[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((1 - 1.96, 1 + 1.96))


def test_the_bar_is_faint_while_the_height_could_be_mirrored():
    estimate = estimate_of({"a": (5, 6, 1), "b": (2, 2, 1)})
    estimate.height_ambiguous[1] = True
    markers = draw(estimate, site=Site({"A": (0, 0, 3), "B": (9, 0, 3), "C": (0, 9, 3)}))
    bars = shown(markers, "covariances")[-1]
    assert {point.x: color.a for point, color in zip(bars.points, bars.colors, strict=True)} == {5: 1, 2: 0.25}


def test_a_frame_overwrites_the_last_and_deletes_only_what_has_gone():
    view = MarkerView()
    first = draw(estimate_of({"a": (1, 1), "b": (2, 2)}), view)
    second = draw(estimate_of({"b": (2, 2)}), view)
    assert {(marker.ns, marker.id) for marker in second} == {(marker.ns, marker.id) for marker in first}
    assert [(marker.ns, marker.action) for marker in second if marker.action] == [("node_labels", Marker.DELETE)]
    assert [marker.text for marker in shown(second, "node_labels")] == ["b"]
    assert {marker.ns for marker in draw(estimate_of({}), view) if not marker.action} == {"beacons", "beacon_labels"}


def test_a_trail_follows_its_node_and_ends_when_time_jumps_back():
    view = MarkerView()
    for step in range(5):
        markers = draw(estimate_of({"a": (step, 1)}, time=step / 2), view)
    assert points_in(markers, "trails")[:, 0].tolist() == [0, 1, 2, 3, 4]
    assert not shown(draw(estimate_of({"a": (9, 9)}, time=0.0), view), "trails")


def test_links_redden_with_nlos_and_need_both_ends():
    sources, targets = np.array([0, 1, 2, 0]), np.array([3, 3, 3, 4])
    links = LinkStates(("A", "B", "C", "a", "b"), sources, targets, np.ones(4), np.array([0.0, 1.0, np.nan, 0.0]))
    markers = draw(estimate_of({"a": (5, 5), "b": (0, 0)}, status=[Status.TRACKED, Status.LOST]), links=links)
    assert points_in(markers, "links")[1::2].tolist() == [[5, 5, 0]] * 3
    clear, blocked, unknown = shown(markers, "links")[0].colors[::2]
    assert blocked.r > blocked.b and clear.b > clear.r and unknown == clear


@pytest.mark.parametrize("spread", [0.2, 3.0])
def test_the_heat_map_is_brightest_at_the_mode_and_stays_small(spread):
    x, y = np.meshgrid(-5 + 0.1 * np.arange(301), 2 + 0.1 * np.arange(201), indexing="ij")
    mass = np.exp(-((x - 7) ** 2 + (y - 12) ** 2) / (2 * spread**2))
    markers = draw(estimate_of({}), density=Density(np.array([-5.0, 2.0]), 0.1, mass / mass.sum()))
    (tiles,) = shown(markers, "density")
    brightest = tiles.points[np.argmax([color.g for color in tiles.colors])]
    assert (brightest.x, brightest.y) == pytest.approx((7, 12), abs=tiles.scale.x / 2)
    assert len(tiles.points) <= 2500


def test_a_large_network_takes_few_markers_and_shows_every_node():
    rng = np.random.default_rng(0)
    estimate = estimate_of({f"n{k:04}": place for k, place in enumerate(rng.uniform(0, 20, (3000, 2)))})
    links = LinkStates(estimate.ids, *rng.integers(3000, size=(2, 20_000)), np.ones(20_000), np.zeros(20_000))
    markers = draw(estimate, links=links)
    assert len(points_in(markers, "nodes")) == 3000
    assert len(markers) < 10 and sum(len(marker.points) for marker in markers) < 3000 + 4000


def test_truth_is_a_ring_around_each_node_among_the_walls():
    view = TruthView(np.array([[0.0, 0, 0], [10, 0, 0]]), np.array([[[1.0, 1], [1, 4]]]))
    markers = as_received(view.draw(np.array([[3.0, 4, 0]]), to_header(0.0, "map")))
    assert points_in(markers, "truth").mean(axis=0) == pytest.approx((3, 4, 0))
    assert set(map(tuple, points_in(markers, "walls")[:, :2])) == {(1, 1), (1, 4)}
