"""What was learned, in words and as a picture."""

from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model.model import ENOUGH_INDEPENDENT
from mdskf_ros.core.error_model.odds import SIGNALS
from mdskf_ros.offline.calibration.learn import Learned
from mdskf_ros.offline.figures import new_figure

_FEWEST_IN_A_CLASS = 5
_POOREST = 0.2  # Of the distance.
_BINS = 8
_NAMES = {"range": "range (m)", "rss": "RSS (dBm)", "first_path": "first-path power (dBm)"}


def summary(learned: Learned, used: int, total: int) -> list[str]:
    """`used` of the file's `total` ranges had a true distance."""
    model, samples = learned.model, learned.samples
    typical = np.median(samples.distances)
    labelled = "with labels" if np.isfinite(samples.nlos).any() else "without labels"
    worth = f"{'over ' * (used > len(samples) == model.independent_ranges)}{model.independent_ranges:,.0f}"
    lines = [
        f"ranges   {used:,} of {total:,} have a true distance, worth {worth} independent ones",
        f"bias     offset {model.offset:+.3f} m, scale {model.scale:.4f}, {len(model.delays)} radios' own delays",
    ]
    for name, table, share in (("LOS", model.los, 1 - learned.nlos_share), ("NLOS", model.nlos, learned.nlos_share)):
        low, middle, high = table.quantile(np.array([0.1, 0.5, 0.9])) * table.stretch(typical)
        lines.append(
            f"{name:9}{share:.0%} of ranges: at {typical:.1f} m, {middle:+.2f} m ({low:+.2f} to {high:+.2f} m)"
        )
    present = [name for name in SIGNALS if np.isfinite(getattr(samples, name)).any()]
    verdicts = [f"{name} {'is used' if name in model.odds.signals else 'adds nothing'}" for name in present]
    return [*lines, f"signals  {', '.join(verdicts) or 'none'}; learned {labelled}"]


def warnings(learned: Learned) -> list[str]:
    model, typical = learned.model, np.median(learned.samples.distances)
    if model.los.core_width * model.los.stretch(typical) > _POOREST * typical:
        return ["even clear ranges hardly follow the true distances: check the truth's frame, units and clock."]
    if not model.sound:
        return [
            f"too few data: the ranges are worth {model.independent_ranges:.0f} independent ones, and a sound model "
            f"needs {ENOUGH_INDEPENDENT}. Repeats at one spot add little: record at more places."
        ]
    return [
        f"too few data on {name} links: that table is mostly the built-in shape."
        for name, share in (("LOS", 1 - learned.nlos_share), ("NLOS", learned.nlos_share))
        if model.independent_ranges * share < _FEWEST_IN_A_CLASS
    ]


def draw(learned: Learned) -> Any:
    samples = learned.samples
    values = {"range": samples.distances + learned.errors, "rss": samples.rss, "first_path": samples.first_path}
    values = {name: column for name, column in values.items() if np.isfinite(column).any()}
    figure = new_figure(9, 6.5)
    panels = figure.subplot_mosaic([["tables"] * len(values), list(values)])
    _draw_tables(panels["tables"], learned)
    prior = learned.model.nlos_prior(values["range"], samples.rss, samples.first_path)
    for name, column in values.items():
        _draw_odds(panels[name], learned, column, prior)
        panels[name].set(xlabel=_NAMES[name], ylim=(-0.02, 1.02))
    panels["range"].set_ylabel("probability of NLOS")
    panels["range"].legend(fontsize=8)
    return figure


def _draw_tables(axes: Any, learned: Learned) -> None:
    """Each table over the histogram that it smooths, both stretched to the median distance."""
    model, distances = learned.model, learned.samples.distances
    typical = np.median(distances)
    low = model.los.quantile(np.array(0.005)) * model.los.stretch(typical)
    high = max(table.quantile(np.array(0.95)) * table.stretch(typical) for table in (model.los, model.nlos))
    edges = np.linspace(low, high, 400)
    for name, table, shares, colour in (
        ("LOS", model.los, 1 - learned.blocked, "tab:blue"),
        ("NLOS", model.nlos, learned.blocked, "tab:red"),
    ):
        errors, weights = learned.errors * table.stretch(typical) / table.stretch(distances), shares * learned.weights
        counts, bins = np.histogram(errors, edges[::5], weights=weights)
        axes.stairs(counts / np.diff(bins) / max(weights.sum(), 1e-9), bins, fill=True, alpha=0.25, color=colour)
        axes.plot(edges, table.density(edges, typical), color=colour, label=name)
    axes.set(xlabel=f"error of a {typical:.1f} m range, without the steady bias (m)", ylabel="density (1/m)")
    axes.legend()


def _draw_odds(axes: Any, learned: Learned, column: Floats, prior: Floats) -> None:
    rows = np.flatnonzero(np.isfinite(column))
    bins = np.array_split(rows[column[rows].argsort()], min(_BINS, len(rows)))
    centres = [np.median(column[rows]) for rows in bins]
    for values, style, label in ((learned.blocked, "ko", "found"), (prior, "r-", "model")):
        axes.plot(
            centres, [np.average(values[rows], weights=learned.weights[rows]) for rows in bins], style, label=label
        )
    axes.grid(alpha=0.25)
