from dataclasses import replace

import numpy as np
import pytest

from mdskf_ros.core import InputError, Status
from mdskf_ros.offline.evaluation import compare, score
from mdskf_ros.offline.figures import save_figure
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.track_plot import plot_track
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import record

SIGMA = 0.1


@pytest.fixture(scope="module")
def room():
    return record(Simulator(load_scenario("room", radio={"loss": 0})), 100)


def noisy_track(truth, sigmas=(SIGMA, SIGMA)):
    noise = np.random.default_rng(0).normal(0, sigmas, truth.positions.shape)
    covariances = np.tile(np.diag(np.square(sigmas)), (len(noise), 1, 1))
    status = np.full(len(noise), Status.TRACKED.value)
    return Track(truth.ids, truth.times, truth.nodes, truth.positions + noise, status, covariances)


@pytest.mark.parametrize("with_ranges", [False, True])
def test_gaussian_errors_give_the_rayleigh_figures(room, with_ranges):
    result = score(noisy_track(room.truth), room.truth, room.ranges if with_ranges else None, room.beacons)
    assert result.mean == pytest.approx(SIGMA * np.sqrt(np.pi / 2), rel=0.03)
    assert result.rmse == pytest.approx(result.claimed_rmse, rel=0.03)
    assert result.p95 == pytest.approx(2.448 * SIGMA, rel=0.03)
    assert result.inside95 == pytest.approx(0.95, abs=0.01)
    assert result.available == pytest.approx(1)
    assert result.samples == pytest.approx(0.9 * 5 * 1000, abs=5)


def test_heights_are_scored_apart():
    truth = record(Simulator(load_scenario("ceiling"))).truth
    result = score(noisy_track(truth, (SIGMA, SIGMA, 1.0)), truth)
    assert result.rmse == pytest.approx(SIGMA * np.sqrt(2), rel=0.05)
    assert result.height_rmse == pytest.approx(1, rel=0.05)
    assert result.height_inside == pytest.approx(0.954, abs=0.02)


@pytest.mark.parametrize("with_ranges", [False, True])
def test_missing_and_late_nodes_lower_availability(room, with_ranges):
    track = noisy_track(room.truth)
    track = track.select((track.nodes > 1) | ((track.nodes == 1) & (track.times >= 50)))
    result = score(track, room.truth, room.ranges if with_ranges else None, warm_up=0)
    assert result.available == pytest.approx(0.7, abs=0.005)


def test_a_stale_estimate_is_scored_where_the_node_was_ranged(room):
    track = noisy_track(room.truth)
    assert score(track.select(track.times < 20), room.truth, room.ranges).mean > 2


@pytest.mark.parametrize("alignment", ["run", "snapshot"])
def test_alignment_undoes_a_mirrored_frame_and_turns_the_ellipses(room, alignment):
    track, turn = noisy_track(room.truth, (0.01, 0.2)), np.array([[0.6, 0.8], [0.8, -0.6]])
    moved = replace(track, positions=track.positions @ turn.T + 50, covariances=turn @ track.covariances @ turn.T)
    samples = compare(moved, room.truth, alignment=alignment)
    assert samples.errors.mean() < 1.02 * score(track, room.truth).mean
    np.testing.assert_allclose(np.median(samples.estimates.covariances, axis=0), track.covariances[0], atol=1e-3)


def test_snapshots_too_small_to_align_are_not_scored_as_perfect(room):
    track = noisy_track(room.truth)
    with pytest.raises(InputError, match="at least 3"):
        score(track.select(track.nodes < 2), room.truth, alignment="snapshot")


def test_two_beacons_allow_the_mirror_image(room):
    track = noisy_track(room.truth)
    mirrored, beacons = replace(track, positions=track.positions[:, ::-1]), {"A": (1, 1), "B": (5, 5)}
    assert score(mirrored, room.truth, beacons=beacons).mean == pytest.approx(score(track, room.truth).mean)


def test_other_ids_or_another_clock_are_refused(room):
    track = noisy_track(room.truth)
    with pytest.raises(InputError, match="no id of the track"):
        score(replace(track, ids=tuple("vwxyz")), room.truth)
    with pytest.raises(InputError, match="one clock"):
        score(replace(track, times=track.times + 1.7e9), room.truth)


def test_ids_stay_text_in_a_plot(room, tmp_path):
    truth = replace(room.truth, ids=(r"$\broken{$", "_hidden", "0123", "表", "NA"))
    figure = plot_track(compare(noisy_track(truth), truth), {r"$\also{$": (0, 0)})
    save_figure(figure, tmp_path / "plot.png")
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert all(any(name.replace("$", r"\$") in label for label in labels) for name in truth.ids)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
