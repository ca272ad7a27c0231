"""What a learned error model is worth: accuracy, signal strength, NLOS classification and the grid's speed.

Usage: python -m benchmarks.nlos [RECORDINGS] [--tables ...] [--methods ...]
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import nlos_grid
from benchmarks.markdown import percent, print_table, verdict
from mdskf_ros.core import Tracker, TrackerConfig
from mdskf_ros.core.error_model import ErrorModel
from mdskf_ros.offline.calibration import gather, learn
from mdskf_ros.offline.evaluation import Score, score
from mdskf_ros.offline.recording import Recording, read_recording
from mdskf_ros.offline.replay import run_tracker
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import record

TABLES = ("accuracy", "signals", "harm", "classification", "speed")
MOST_HARM = 1.1
FOLDS = 5
# Moving nodes, so that the second half of a run is at other places than the first.
HALVED = (
    "chemnitz-labyrinth",
    "hanyang-los-1",
    "hanyang-nlos-3",
    "mrclam-6",
    "plaza-2",
    "starloc-3",
    "tiers-platform-1",
    "tiers-platform-3",
    "tiers-swarm-moving",
)


class Trial:
    """Pairs of a recording to learn from and one to try the model on. `goal` is a share of least squares' error."""

    def __init__(self, name: str, pairs: Sequence[tuple[Recording, Recording]], goal: float = np.nan) -> None:
        self.name, self.pairs, self.goal = name, pairs, goal
        self._scores: dict[tuple[str, bool], list[Score]] = {}

    def figure(self, method: str, learned: bool, name: str = "mean") -> float:
        """A field of `Score`, over the samples of all pairs."""
        if (method, learned) not in self._scores:
            models = [calibrate(training) if learned else None for training, _ in self.pairs]
            self._scores[method, learned] = [_try(p[1], method, m) for p, m in zip(self.pairs, models, strict=True)]
        scores = self._scores[method, learned]
        return float(np.average([getattr(s, name) for s in scores], weights=[s.samples for s in scores]))

    def without_signals(self) -> "Trial":
        def strip(recording: Recording) -> Recording:
            return replace(recording, ranges=replace(recording.ranges, rss=None, first_path=None))

        return Trial(self.name, [(strip(training), strip(tried)) for training, tried in self.pairs])


def calibrate(recording: Recording) -> ErrorModel:
    return learn(gather(recording.ranges, recording.beacons, recording.truth)).model


def _try(recording: Recording, method: str, model: ErrorModel | None) -> Score:
    tracker = Tracker(recording.beacons, TrackerConfig(method=method), error_model=model)
    return score(run_tracker(tracker, recording.ranges), recording.truth, recording.ranges, recording.beacons)


def _split(recording: Recording, held_out: np.ndarray) -> tuple[Recording, Recording]:
    return tuple(replace(recording, ranges=recording.ranges.select(rows)) for rows in (~held_out, held_out))


def _by_points(recording: Recording, groups: int) -> list[tuple[Recording, Recording]]:
    """Each group of surveyed points is tried with a model learned on the others."""
    points, ranges = sorted(recording.truth.ids), recording.ranges
    held = [np.isin(ranges.ids, points[start::groups]) for start in range(groups)]
    return [_split(recording, ids[ranges.sources] | ids[ranges.targets]) for ids in held]


def main_trials(folder: Path) -> list[Trial]:
    trials = []
    for site in ("wifirtt-canteen", "wifirtt-laboratory"):
        trials.append(Trial(site, [tuple(read_recording(folder / f"{site}-{run}") for run in (1, 2))], 1 / 3))
    ghent = read_recording(folder / "ghent-iiot-1")
    trials.append(Trial("ghent-iiot-1, one point held out", _by_points(ghent, len(ghent.truth.ids)), 1 / 2))
    return [*trials, Trial("ghent-iiot-1, half held out", _by_points(ghent, 2), 1 / 2)]


def simulated_trial(name: str) -> Trial:
    runs = tuple(record(Simulator(load_scenario(name, seed=seed)), 60) for seed in (1, 2))
    return Trial(f"{name} (simulated)", [runs])


def halved_trial(name: str, recording: Recording) -> Trial:
    return Trial(name, [_split(recording, recording.ranges.times >= np.median(recording.ranges.times))])


def other_trials(folder: Path | None) -> Iterator[Trial]:
    for name in HALVED if folder else ():
        yield halved_trial(name, read_recording(folder / name))
    for name in ("ceiling", "warehouse"):
        yield halved_trial(f"{name} (simulated)", record(Simulator(load_scenario(name)), 120))
    # Another seed draws other antenna delays, so this model's are wrong.
    yield Trial("warehouse (simulated), radios replaced", simulated_trial("warehouse").pairs)


def accuracy(trials: Sequence[Trial], methods: Sequence[str]) -> Iterator[list]:
    for trial in trials:
        baseline = trial.figure("least_squares", False)
        for method in methods:
            plain, error = trial.figure(method, False), trial.figure(method, True)
            met = "" if np.isnan(trial.goal) else verdict(error <= trial.goal * baseline)
            inside = percent(trial.figure(method, True, "inside95"))
            yield [trial.name, method, baseline, plain, error, error / baseline, trial.goal, met, inside]


def signals(trials: Sequence[Trial], methods: Sequence[str]) -> Iterator[list]:
    for trial in trials:
        deaf = trial.without_signals()
        for method in methods:
            without, error = deaf.figure(method, True), trial.figure(method, True)
            yield [trial.name, method, without, error, f"{round(100 * (error / without - 1)):+d}%"]


def harm(trials: Iterator[Trial]) -> Iterator[list]:
    for trial in trials:
        plain, error = trial.figure("mdskf", False), trial.figure("mdskf", True)
        yield [trial.name, plain, error, error / plain, verdict(error <= MOST_HARM * plain)]


def classification(recording: Recording) -> Iterator[list]:
    """The share of ranges classed as their label says, before any position is known, with whole links held out."""
    samples = gather(recording.ranges, recording.beacons, recording.truth)
    folds, nothing = samples.links() % FOLDS, np.full(len(samples), np.nan)
    yield ["nothing: always the commoner class", *[percent(max(samples.nlos.mean(), 1 - samples.nlos.mean()))] * 2]
    for given in ((), ("rss",), ("first_path",), ("rss", "first_path")):
        heard = replace(samples, **{name: nothing for name in ("rss", "first_path") if name not in given})
        rates = []
        for training in (heard, replace(heard, nlos=nothing)):
            right = 0
            for fold in range(FOLDS):
                model, held = learn(training.take(folds != fold)).model, heard.take(folds == fold)
                blocked = model.nlos_prior(model.correct(held.ranges), held.rss, held.first_path) > 0.5
                right += np.count_nonzero(blocked == held.nlos)
            rates.append(percent(right / len(samples)))
        yield [", ".join(("range", *given)), *rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="?", type=Path, help="without it, only the simulations are run")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--methods", nargs="+", choices=("grid", "mdskf"), default=("grid", "mdskf"))
    options = parser.parse_args()
    folder, tables, methods = options.recordings, options.tables, options.methods
    trials = [*(main_trials(folder) if folder else ()), simulated_trial("office")]
    if "accuracy" in tables:
        header = ["site", "method", "least squares", "no model", "with model", "of least squares", "goal", "met"]
        print_table([*header, "in 95% ellipse"], accuracy(trials, methods))
    if "signals" in tables:
        print_table(["site", "method", "without signals", "with signals", "change"], signals(trials, methods))
    if "harm" in tables and "mdskf" in methods:
        header = ["site", "mdskf, no model", "with model", "ratio", f"at most {MOST_HARM}"]
        print_table(header, harm(trial for group in (trials, other_trials(folder)) for trial in group))
    if "classification" in tables and folder:
        header = ["graz-links-1, classed from", "learned with labels", "learned without"]
        print_table(header, classification(read_recording(folder / "graz-links-1")))
    if "speed" in tables:
        nlos_grid.main()


if __name__ == "__main__":
    main()
