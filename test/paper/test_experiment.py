"""The paper's experiment, its bound, and the Gaussian simulations."""

import numpy as np
import pytest

from benchmarks.experiment import FIRST_SCORED, Experiment
from benchmarks.gaussian import gaussian_recording
from mdskf_ros.core import TrackerConfig
from mdskf_ros.sim import Simulator, load_scenario


@pytest.mark.parametrize(("gamma", "sigma_w", "claim"), [(10, 4000, 50), (100, 1600, 20), (1000, 1600, 5)])
def test_gram_kf_stays_under_the_papers_errors(gamma, sigma_w, claim):
    errors = Experiment(gamma, seed=1).errors(TrackerConfig(method="gram_kf", gamma=gamma, sigma_w=sigma_w))
    assert errors[FIRST_SCORED:].mean() < claim


def test_a_good_filter_comes_near_the_bound_and_stays_above_it():
    experiments = [Experiment(1000, seed, size=8, snapshots=80) for seed in range(4)]
    config = TrackerConfig(method="ekf", gamma=1000, sigma_w=1.2)
    errors = np.array([np.linalg.norm(each.track(config) - each.truth(), axis=2) for each in experiments])
    bounds = np.array([each.bound() for each in experiments])
    assert 0.95 < np.sqrt(np.mean(errors[:, 20:] ** 2) / np.mean(bounds[:, 20:] ** 2)) < 1.3


@pytest.mark.parametrize("messages", ["round", "link"])
def test_gaussian_recordings_have_the_stated_agility_and_noise(messages):
    simulator = Simulator(load_scenario("room", 6, duration=20, messages=messages))
    recording = gaussian_recording(simulator, agility=0.3, noise=0.07)
    truth, ranges = recording.truth, recording.ranges
    # Over steps of h seconds, white acceleration gives second differences a variance of 2/3 h³ agility².
    bends = [np.diff(truth.at(node, np.arange(0, 19.9, 0.5)), 2, axis=0) for node in truth.ids]
    assert np.std(bends) == pytest.approx(0.3 * np.sqrt(2 / 3 * 0.5**3), rel=0.1)
    starts, ends = (truth.locate(ranges.ids, end, ranges.times) for end in (ranges.sources, ranges.targets))
    assert np.nanstd(ranges.distances - np.linalg.norm(starts - ends, axis=1)) == pytest.approx(0.07, rel=0.05)
