"""The paper's four figures, drawn from their captions."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiment import Experiment, Results
from mdskf_ros.offline.figures import draw_site, new_figure, save_figure

_COLOURS = {"mds": "#999999", "gram_kf": "#0072b2", "ekf": "#e69f00", "mdskf": "#009e73"}


def draw_figures(results: Results, seed: int, folder: Path) -> None:
    """Writes paper_1.png to paper_4.png. `seed` is the first of those in `results`."""
    figures = (_errors_in_time(results), _positions(results, seed), _paths(results, seed), _errors_by_gamma(results))
    for number, figure in enumerate(figures, 1):
        figure.axes[0].legend(fontsize=8, loc="lower center" if number == 2 else "best")
        save_figure(figure, folder / f"paper_{number}.png")


def _errors_in_time(results: Results) -> Any:
    figure = new_figure(10, 3.2)
    for axes, decibels in zip(figure.subplots(1, 3), (10, 20, 30), strict=True):
        for method, outcome in results[20, 10 ** (decibels // 10)].items():
            axes.semilogy(outcome.errors.mean(axis=0), color=_COLOURS[method], linewidth=0.7, label=method)
        axes.set(title=f"{decibels} dB", xlabel="snapshot", ylabel="mean error (m)")
        axes.grid(alpha=0.25)
    return figure


def _positions(results: Results, seed: int, gamma: float = 50, snapshot: int = 200) -> Any:
    experiment = Experiment(gamma, seed)
    truth = experiment.truth()[snapshot]
    figure, outcomes = new_figure(10, 3.2), results[20, gamma]
    for axes, (method, outcome) in zip(figure.subplots(1, len(outcomes)), outcomes.items(), strict=True):
        found = outcome.positions[snapshot]
        axes.plot(*truth.T, "ko", markerfacecolor="none", markersize=5, label="truth")
        axes.plot(*found.T, ".", color=_COLOURS[method], label="estimate")
        axes.plot(*np.stack((truth, found)).transpose(2, 0, 1), color=_COLOURS[method], linewidth=0.7)
        axes.plot(*np.array(list(experiment.simulator().beacons.values())).T, "k^", markersize=4)
        draw_site(axes, {})
        axes.set_title(f"{method}: {outcome.errors[0, snapshot]:.1f} m")
    return figure


def _paths(results: Results, seed: int, gamma: float = 100, snapshot: int = 300) -> Any:
    """The first node's path."""
    truth = Experiment(gamma, seed).truth()[: snapshot + 1, 0]
    figure, outcomes = new_figure(10, 3.2), results[20, gamma]
    panels = figure.subplots(1, len(outcomes))
    for axes, (method, outcome) in zip(panels, outcomes.items(), strict=True):
        axes.plot(*outcome.positions[: snapshot + 1, 0].T, color=_COLOURS[method], linewidth=1, label="estimate")
        axes.plot(*truth.T, "k", linewidth=0.6, label="truth")
        draw_site(axes, {})
        axes.set_title(method)
    return figure


def _errors_by_gamma(results: Results) -> Any:
    figure = new_figure(10, 3.6)
    for axes, size in zip(figure.subplots(1, 2, sharey=True), (10, 20), strict=True):
        gammas = [gamma for own_size, gamma in results if own_size == size]
        for method in results[size, gammas[0]]:
            errors = [results[size, gamma][method].errors.mean() for gamma in gammas]
            axes.loglog(gammas, errors, "o-", color=_COLOURS[method], markersize=4, label=method)
        axes.set(title=f"N = {size}", xlabel="γ", ylabel="mean error (m)")
        axes.grid(alpha=0.25)
    return figure
