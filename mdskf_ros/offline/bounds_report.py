"""The accuracy bounds as a table and as a plot of error distributions."""

from typing import Any

import numpy as np

from mdskf_ros.offline.bounds import LEAST_SQUARES, Errors, Variant
from mdskf_ros.offline.figures import new_figure

_COLOURS = {None: "0.3", "unknown": "tab:orange", "known": "tab:blue"}
_FINEST = 1e-3


def relative(errors: Errors, variant: Variant) -> float:
    """The paper's relative accuracy: a variant's mean error as a share of least squares' on the same ranges."""
    return float(max(errors[variant].mean(), _FINEST) / max(errors[LEAST_SQUARES].mean(), _FINEST))


def table(errors: Errors) -> list[str]:
    width = max(len(variant.label) for variant in errors)
    lines = [f"{'horizontal error (m)':{width}}    mean  median     95%  of least squares"]
    for variant, values in errors.items():
        figures = "".join(f"{value:8.3f}" for value in (values.mean(), *np.quantile(values, [0.5, 0.95])))
        lines.append(f"{variant.label:{width}}{figures}{relative(errors, variant):18.2f}")
    return lines


def draw(errors: Errors) -> Any:
    figure = new_figure(7.5, 4.8)
    axes = figure.subplots()
    for variant, values in errors.items():
        shares, line = np.arange(1, len(values) + 1) / len(values), "-" if variant.signals else "--"
        label = f"{variant.label}: {values.mean():.2f} m"
        axes.step(
            np.sort(values).clip(_FINEST), shares, line, where="post", color=_COLOURS[variant.motion], label=label
        )
    axes.set(xscale="log", xlabel="horizontal error (m)", ylabel="share of snapshots within it", ylim=(0, 1.01))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25, which="both")
    axes.legend(title="mean error", fontsize=8, ncol=2, loc="upper center", bbox_to_anchor=(0.5, -0.14))
    return figure
