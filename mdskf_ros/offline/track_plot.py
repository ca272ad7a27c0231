"""The picture of a run: paths beside the truth, and the error over time and as a distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.offline.evaluation import summarise
from mdskf_ros.offline.figures import draw_site, new_figure, plain
from mdskf_ros.offline.samples import Samples

_COLOURS = 10
_MAX_POINTS = 40_000
_TIME_BINS = 400


def plot_track(samples: Samples, beacons: Mapping[str, Sequence[float]] | None = None, title: str = "") -> Any:
    """A matplotlib Figure, for `save_figure`."""
    figure = new_figure(13, 6.5)
    panels = figure.subplot_mosaic([["paths", "time"], ["paths", "spread"]], gridspec_kw={"width_ratios": (3, 2)})
    found = samples.select(~np.isnan(samples.errors))
    _draw_paths(panels["paths"], found)
    draw_site(panels["paths"], beacons or {})
    panels["paths"].legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=6, fontsize=8, frameon=False)
    if len(found):
        _draw_error(panels["time"], found)
        _draw_spread(panels["spread"], found)
    figure.suptitle(plain(title))
    return figure


def _draw_paths(axes: Any, samples: Samples) -> None:
    ids, nodes = samples.estimates.ids, samples.estimates.nodes
    ends = np.diff(nodes, append=-1) != 0
    shown = ends | (np.arange(len(nodes)) % (len(nodes) // _MAX_POINTS + 1) == 0)
    few = len(ids) <= _COLOURS
    for colour in range(min(len(ids), _COLOURS)):
        own = nodes % _COLOURS == colour
        label = plain(ids[colour]) if few else "estimates" if not colour else None
        paths = _broken(samples.estimates.positions[own & shown], nodes[own & shown])
        axes.plot(*paths, color=f"C{colour}", linewidth=1.2 if few else 0.7, label=label)
        axes.plot(*samples.estimates.positions[own & ends, :2].T, "o", color=f"C{colour}", markersize=6 if few else 2)
    axes.plot(*_broken(samples.true[shown], nodes[shown]), "k--", linewidth=0.6 if few else 0.3, label="truth")
    axes.plot(*samples.true[ends, :2].T, "k+", markersize=7 if few else 2, markeredgewidth=0.8 if few else 0.4)


def _broken(points: Floats, nodes: Indices) -> Floats:
    """x and y of several nodes' paths as one line, with a gap between nodes."""
    return np.insert(points[:, :2], np.flatnonzero(np.diff(nodes)) + 1, np.nan, axis=0).T


def _draw_error(axes: Any, samples: Samples) -> None:
    """The mean and the worst in each short stretch of time, so that no spike is thinned away."""
    times, errors, covariances = samples.estimates.times, samples.errors, samples.estimates.covariances
    start = times.min() if times.min() > np.ptp(times) else 0.0
    bins = ((times - times.min()) / (np.ptp(times) or 1) * _TIME_BINS).astype(int)
    counts = np.bincount(bins)
    worst = np.zeros(len(counts))
    np.maximum.at(worst, bins, errors)

    def mean(values: Floats) -> Floats:
        return np.bincount(bins, values)[counts > 0] / counts[counts > 0]

    when, marker = mean(times - start), "o" if len(counts) == 1 else None
    axes.fill_between(when, worst[counts > 0], color="C0", alpha=0.2, linewidth=0, label="worst")
    axes.plot(when, mean(errors), "C0", marker=marker, linewidth=1.2, label="mean")
    if covariances is not None:
        claimed = np.sqrt(np.abs(mean(covariances[:, 0, 0] + covariances[:, 1, 1])))
        axes.plot(when, claimed, "C1", marker=marker, linewidth=1, label="claimed RMSE")
    axes.set(xlabel=f"time (s) after {start:.3f}" if start else "time (s)", ylabel="horizontal error (m)")
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=3, fontsize=8, frameon=False)
    axes.grid(alpha=0.25)


def _draw_spread(axes: Any, samples: Samples) -> None:
    result, shares = summarise(samples), np.linspace(0, 1, 501)
    axes.plot(np.quantile(samples.errors, shares), 100 * shares, "C0")
    for value, name, style in ((result.mean, "mean", ":"), (result.p95, "95th percentile", "--")):
        axes.axvline(value, color="0.3", linestyle=style, linewidth=1, label=f"{name} {value:.3f} m")
    axes.set(xlabel="horizontal error (m)", ylabel="share of positions (%)", ylim=(0, 100))
    axes.set_xlim(0, 1.6 * max(result.p95, result.mean) or 1)
    axes.legend(loc="lower right", fontsize=8)
    axes.grid(alpha=0.25)
