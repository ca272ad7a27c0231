"""The MDS-Kalman paper's experiment for all four methods: its four figures, and our numbers beside its claims."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.experiment import FIRST_SCORED, SNAPSHOTS, Experiment, Outcome, Results, scored_bound
from benchmarks.markdown import Row, cell, print_table, verdict
from benchmarks.paper_figures import draw_figures
from benchmarks.race import one_thread
from mdskf_ros.core import TrackerConfig

METHODS = ("mds", "gram_kf", "ekf", "mdskf")
SIZES = (10, 20)
GAMMAS = (3, 10, 20, 50, 100, 300, 1000)
CLAIMED_ERRORS = {10: 50, 100: 20, 1000: 5}
# The paper gives no σ_w, so each filter gets the best of these on seeds that are not scored.
SIGMA_W = {"gram_kf": (400, 1600, 4000, 25_000), "ekf": (1, 1.5, 2, 4, 8)}
TUNING_SEEDS = (100, 101)


@dataclass(frozen=True)
class Case:
    size: int
    gamma: float

    def run(self, methods: Sequence[str], seeds: Sequence[int]) -> dict[str, Outcome]:
        experiments = [Experiment(self.gamma, seed, self.size) for seed in seeds]
        return {method: Outcome.of(experiments, self._config(method)) for method in methods}

    def _config(self, method: str) -> TrackerConfig:
        if method == "mdskf":
            return TrackerConfig()
        told = TrackerConfig(method=method, gamma=self.gamma)
        if method not in SIGMA_W:
            return told
        trials = [Experiment(self.gamma, seed, self.size) for seed in TUNING_SEEDS]
        outcomes = (Outcome.of(trials, replace(told, sigma_w=value)) for value in SIGMA_W[method])
        return min(outcomes, key=lambda outcome: outcome.errors.mean()).config


def error_rows(results: Results) -> Iterator[Row]:
    for (size, gamma), outcomes in results.items():
        settings = [f"{each.config.sigma_w:g}" for method, each in outcomes.items() if method in SIGMA_W]
        yield [size, gamma, *(each.errors.mean() for each in outcomes.values()), *settings]


def claimed_error_rows(results: Results, seeds: Sequence[int]) -> Iterator[Row]:
    for gamma, claim in CLAIMED_ERRORS.items():
        errors = {method: each.errors[:, FIRST_SCORED:].mean() for method, each in results[20, gamma].items()}
        held = f"under {claim}: {verdict(errors['gram_kf'] < claim)}"
        yield [f"{gamma} ({10 * np.log10(gamma):.0f} dB)", *errors.values(), scored_bound(gamma, seeds), held]


def claim_rows(results: Results) -> Iterator[Row]:
    ends = [results[20, gamma]["gram_kf"].errors[:, -FIRST_SCORED:].mean() for gamma in CLAIMED_ERRORS]
    held = all(error < claim for error, claim in zip(ends, CLAIMED_ERRORS.values(), strict=True))
    yield ["Those limits hold to the end", f"{', '.join(map(cell, ends))} m in the last 50 snapshots", verdict(held)]

    worst = results[20, 10]["mds"].errors.max()
    yield ["`mds` errs by hundreds of metres", f"up to {cell(worst)} m at 10 dB", verdict(worst >= 200)]

    steps = [np.linalg.norm(np.diff(results[20, 100][m].positions, axis=0), axis=2).mean() for m in ("gram_kf", "mds")]
    measured = f"a mean step of {cell(steps[0])} m against {cell(steps[1])} m at 20 dB"
    yield ["`gram_kf`'s paths are smoother than `mds`'s", measured, verdict(steps[0] < steps[1])]

    for rival in ("mds", "ekf"):
        wins = sum(each["gram_kf"].errors.mean() < each[rival].errors.mean() for each in results.values())
        yield [f"`gram_kf` always beats `{rival}`", f"in {wins} of {len(results)} cases", verdict(wins == len(results))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images"), help="the folder for the figures")
    parser.add_argument("--published-only", action="store_true", help="leave out mdskf")
    parser.add_argument("--seeds", nargs="+", type=int, default=(1, 2, 3))
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes to run at once")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    methods, cases = METHODS[:-1] if args.published_only else METHODS, list(product(SIZES, GAMMAS))

    with ProcessPoolExecutor(args.jobs, initializer=one_thread) as pool:
        outcomes = pool.map(partial(Case.run, methods=methods, seeds=args.seeds), [Case(*case) for case in cases])
        results: Results = dict(zip(cases, outcomes, strict=True))

    names = [f"`{method}`" for method in methods]
    print(f"Mean error in metres with N = 20, snapshots {FIRST_SCORED} to {SNAPSHOTS}:\n")
    print_table(["γ", *names, "bound on RMSE", "claim for `gram_kf`"], claimed_error_rows(results, args.seeds))
    print_table(["the paper's claim", "measured", "holds"], claim_rows(results))
    print(f"Mean error in metres over all {SNAPSHOTS} snapshots, and the settings. `mdskf` has its defaults, and")
    print("the others are told γ.\n")
    print_table(["N", "γ", *names, "σ_w of `gram_kf` (m²)", "σ_w of `ekf` (m)"], error_rows(results))
    draw_figures(results, args.seeds[0], args.output)


if __name__ == "__main__":
    main()
