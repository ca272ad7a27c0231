"""The accuracy goals that have a measure of their own. Each gives rows of measure, value, target and verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiment import FIRST_SCORED, Experiment, scored_bound
from benchmarks.gaussian import gaussian_recording
from benchmarks.markdown import Row, goal, noted
from mdskf_ros.core import Tracker, TrackerConfig
from mdskf_ros.offline.evaluation import Score, compare, summarise
from mdskf_ros.offline.recording import Recording, read_recording
from mdskf_ros.offline.replay import run_tracker
from mdskf_ros.offline.samples import Samples
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import record

_AGILITY, _NOISE = 0.2, 0.05
_HALL = {"A": (0, 0, 0), "B": (30, 0, 10), "C": (30, 30, 0), "D": (0, 30, 10), "E": (15, 0, -5), "F": (15, 30, 15)}


def track(recording: Recording, config: TrackerConfig, alignment: str | None = None) -> Samples:
    """The tracker sees the beacons and the ranges, and nothing else."""
    assert recording.truth is not None
    estimates = run_tracker(Tracker(recording.beacons, recording.beacons.configure(config)), recording.ranges)
    return compare(estimates, recording.truth, recording.ranges, recording.beacons, alignment)


def paper(gamma: float, limit: float, config: TrackerConfig, seeds: Sequence[int]) -> Iterator[Row]:
    errors = np.array([Experiment(gamma, seed).errors(config)[FIRST_SCORED:] for seed in seeds])
    yield goal("mean error (m)", errors.mean(), high=limit)
    yield noted("posterior Cramér-Rao bound on the RMSE (m)", scored_bound(gamma, seeds))


def warehouse(config: TrackerConfig, seeds: Sequence[int]) -> Iterator[Row]:
    yield from _site_rows([summarise(run) for run in _runs("warehouse", config, seeds)], 0.08)


def ceiling(config: TrackerConfig, seeds: Sequence[int]) -> Iterator[Row]:
    runs = _runs("ceiling", config, seeds)
    scores = [summarise(run) for run in runs]
    nodes = [summarise(run.of_node(node)) for run in runs for node in range(len(run.estimates.ids))]
    yield from _site_rows(scores, 0.1)
    yield goal("time tracked, worst node", np.min([each.tracked for each in nodes]), low=0.95, share=True)
    yield goal("true z within 2σ", np.min([each.height_inside for each in scores]), low=0.9, share=True)


def gaussian(scenario: str, config: TrackerConfig, seeds: Sequence[int], **changes: Any) -> Iterator[Row]:
    unbiased = replace(config, range_noise_growth=0, range_offset=0, range_scale=1, antenna_delay=0)
    pinned = replace(unbiased, range_noise=_NOISE, agility=_AGILITY)
    simulators = (Simulator(load_scenario(scenario, seed=seed, **changes)) for seed in seeds)
    scores = [summarise(track(gaussian_recording(each, _AGILITY, _NOISE), pinned)) for each in simulators]
    inside = np.mean([each.inside95 * each.available for each in scores])
    yield goal("inside the 95% ellipse, noise and motion pinned", inside, low=0.9, high=0.99, share=True)


def patwari(folder: Path, config: TrackerConfig) -> Iterator[Row]:
    score = summarise(track(read_recording(folder), config))
    yield goal("RMSE (m)", score.rmse, high=3)
    yield _availability([score])


def murp(folder: Path, config: TrackerConfig) -> Iterator[Row]:
    score = summarise(track(read_recording(folder), replace(config, dimensions=3), "snapshot"))
    yield goal("mean 3D error, each snapshot aligned (m)", score.mean_3d, high=0.55)
    yield _availability([score])


def _runs(scenario: str, config: TrackerConfig, seeds: Sequence[int]) -> list[Samples]:
    return [track(record(Simulator(load_scenario(scenario, seed=seed))), config) for seed in seeds]


def _site_rows(scores: Sequence[Score], limit: float) -> Iterator[Row]:
    """Each figure is that of the worst seed."""
    yield goal("mean error (m)", np.max([each.mean for each in scores]), high=limit)
    yield noted("inside the 95% ellipse", np.min([each.inside95 for each in scores]), share=True)
    yield _availability(scores)


def _availability(scores: Sequence[Score]) -> Row:
    return goal("availability", np.min([each.available for each in scores]), low=0.95, share=True)


SIMULATED: dict[str, Callable[[TrackerConfig, Sequence[int]], Iterator[Row]]] = {
    "paper-10dB": partial(paper, 10, 12),
    "paper-20dB": partial(paper, 100, 2.2),
    "paper-30dB": partial(paper, 1000, 0.55),
    "warehouse": warehouse,
    "ceiling": ceiling,
    "gaussian-matrix": partial(gaussian, "room", nodes=16, duration=20),
    "gaussian-single": partial(gaussian, "room", nodes=4, duration=15, messages="link"),
    "gaussian-3d": partial(gaussian, "ceiling", duration=15, area=(30, 30), beacons=_HALL, links="all"),
    "gaussian-sparse": partial(gaussian, "network"),
}
RECORDED: dict[str, Callable[[Path, TrackerConfig], Iterator[Row]]] = {"patwari-rss": patwari, "murp-17": murp}
