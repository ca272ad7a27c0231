"""The tracker's error on a folder of recordings and in simulations, with one configuration for all."""

from __future__ import annotations

import argparse
import csv
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.goals import RECORDED, SIMULATED, track
from benchmarks.markdown import GOAL_HEADER, Row, goal, noted, percent, print_table
from benchmarks.race import one_thread
from mdskf_ros.core import TrackerConfig
from mdskf_ros.core.config import METHODS
from mdskf_ros.offline.evaluation import Score, summarise
from mdskf_ros.offline.recording import read_recording

NO_POSITIONS = ("graz-links-1",)
NOT_UWB = ("wifirtt", "mrclam", "plaza")


@dataclass(frozen=True)
class Result:
    """`peers` are the mean errors of the peers run here, and `baseline` is the folder's own figure. NaN if absent."""

    name: str
    ours: Score
    peers: Sequence[float]
    baseline: float

    @property
    def ratio(self) -> float:
        return self.ratio_to_peers if math.isnan(self.baseline) else self.baseline / self.ours.mean

    @property
    def ratio_to_peers(self) -> float:
        return float(np.fmin.reduce(self.peers)) / self.ours.mean

    def row(self) -> Row:
        ours = self.ours
        honesty = [percent(ours.available), percent(ours.inside95), ours.claimed_rmse / ours.rmse]
        return [self.name, ours.mean, *self.peers, self.baseline, self.ratio, *honesty]


def measure(folder: Path, baselines: dict[str, float], config: TrackerConfig, with_peers: bool) -> Result:
    recording, peers = read_recording(folder), [math.nan, math.nan]
    if with_peers:
        from benchmarks.tuned_peers import best_errors

        peers = best_errors(recording)
    return Result(folder.name, summarise(track(recording, config)), peers, baselines.get(folder.name, math.nan))


def read_baselines(folder: Path) -> dict[str, float]:
    if not (folder / "baselines.csv").exists():
        return {}
    with (folder / "baselines.csv").open(newline="") as file:
        return {row["recording"]: float(row["best"]) for row in csv.DictReader(file)}


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def summary_rows(results: Sequence[Result], args: argparse.Namespace) -> Iterator[Row]:
    ratios, scores = [result.ratio for result in results], [result.ours for result in results]
    yield goal(f"ratio, geometric mean of {len(ratios)}", geometric_mean(ratios), low=1.8)
    if uwb := [result.ratio for result in results if not result.name.startswith(tuple(args.not_uwb))]:
        yield noted(f"ratio, geometric mean of the {len(uwb)} UWB recordings", geometric_mean(uwb))
    if not args.no_peers:
        yield noted("ratio to the better peer run here", geometric_mean([each.ratio_to_peers for each in results]))
    yield goal("lowest ratio", np.min(ratios), low=0.75)
    yield goal("lowest availability", np.min([each.available for each in scores]), low=0.95, share=True)
    inside = [each.inside95 for each in scores]
    yield goal("inside the 95% ellipse, mean", np.mean(inside), low=0.85, share=True)
    yield goal("inside the 95% ellipse, lowest", np.min(inside), low=0.6, share=True)
    claimed = geometric_mean([each.claimed_rmse / each.rmse for each in scores])
    yield goal("claimed / actual RMSE, geometric mean", claimed, high=1.5)


def goal_rows(name: str, args: argparse.Namespace, config: TrackerConfig) -> list[Row]:
    rows = SIMULATED[name](config, args.seeds) if name in SIMULATED else RECORDED[name](args.folder / name, config)
    return [[f"`{name}`: {title}", *rest] for title, *rest in rows]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    """The arguments, and the names of the rows that they choose."""
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The simulations are {', '.join(SIMULATED)}.")
    parser.add_argument("folder", type=Path, nargs="?", help="holds a folder for each recording, and baselines.csv")
    parser.add_argument("--rows", nargs="+", default=[""], help="only the names that start with one of these")
    parser.add_argument("--no-simulations", action="store_true", help="only the recordings")
    parser.add_argument("--no-peers", action="store_true", help="run only the tracker")
    parser.add_argument("--method", choices=METHODS, default="mdskf")
    parser.add_argument("--not-uwb", nargs="*", default=NOT_UWB, help="how the names of other radios' recordings start")
    parser.add_argument("--seeds", nargs="+", type=int, default=(1, 2, 3), help="for the simulations")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes to run at once")
    args = parser.parse_args()

    recordings = sorted(path.parent.name for path in args.folder.glob("*/truth.csv")) if args.folder else []
    if args.folder and not recordings:
        parser.error(f"no folder in {args.folder} holds a truth.csv")
    names = [name for name in (*(() if args.no_simulations else SIMULATED), *recordings) if name not in NO_POSITIONS]
    for start in args.rows:
        if not any(name.startswith(start) for name in names):
            parser.error(f"no row starts with '{start}'; the rows are: {', '.join(names)}")
    return args, [name for name in names if name.startswith(tuple(args.rows))]


def main() -> None:
    args, names = parse_arguments()
    config = TrackerConfig(method=args.method)
    own_measure = [name for name in names if name in SIMULATED or name in RECORDED]
    folders = [args.folder / name for name in names if name not in own_measure]
    baselines = read_baselines(args.folder) if folders else {}

    with ProcessPoolExecutor(args.jobs, initializer=one_thread) as pool:
        jobs = [pool.submit(measure, folder, baselines, config, not args.no_peers) for folder in folders]
        goals = pool.map(partial(goal_rows, args=args, config=config), own_measure)
        if jobs:
            header = ["recording", "mean error (m)", "GTSAM", "FilterPy EKF", "baseline", "ratio", "available"]
            print_table([*header, "inside 95%", "claimed / actual RMSE"], (job.result().row() for job in jobs))
            print_table(GOAL_HEADER, summary_rows([job.result() for job in jobs], args))
        if own_measure:
            print_table(GOAL_HEADER, (row for rows in goals for row in rows))


if __name__ == "__main__":
    main()
