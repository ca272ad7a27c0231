"""A survey as a plan of the site."""

from __future__ import annotations

from typing import Any

import numpy as np

from mdskf_ros.offline.figures import draw_site, new_figure
from mdskf_ros.offline.survey.result import Survey

_RADIUS_95 = 2.448  # Deviations that hold 95% of a normal distribution in two dimensions.


def draw_survey(found: Survey) -> Any:
    """A matplotlib Figure of the beacons, their 95% ellipses, and the links used and set aside."""
    from matplotlib.collections import LineCollection, PolyCollection

    flat = found.positions[:, :2]
    places = dict(zip(found.ids, flat.tolist(), strict=True))
    width, depth = np.maximum(np.ptp(flat, axis=0), 1e-3)
    figure = new_figure(9, float(np.clip(8 * depth / width + 1.5, 4, 9)))
    axes = figure.add_subplot()
    links = [link for link in found.links if link.first in places and link.second in places]
    for aside, colour, style, label in ((False, "0.75", "-", "link"), (True, "tab:red", "--", "link set aside")):
        lines = [(places[link.first], places[link.second]) for link in links if link.set_aside == aside]
        if lines:
            axes.add_collection(LineCollection(lines, colors=colour, linestyles=style, linewidths=0.7, label=label))

    variances, directions = np.linalg.eigh(found.covariances[:, :2, :2])
    semi_axes = directions * _RADIUS_95 * np.sqrt(np.maximum(variances, 0.0))[:, None]
    # True to scale, a few centimetres would vanish under the marker.
    room = max(width, depth) / np.sqrt(len(flat)) / 5 / max(np.abs(semi_axes).max(), 1e-9)
    zoom = max(factor for factor in (1, 2, 5, 10, 20) if factor <= max(room, 1))
    angles = np.linspace(0, 2 * np.pi, 48)
    outlines = flat[:, None] + zoom * (semi_axes @ (np.cos(angles), np.sin(angles))).transpose(0, 2, 1)
    label = "95% ellipse" + (f", enlarged {zoom}×" if zoom > 1 else "")
    axes.add_collection(PolyCollection(outlines, facecolors="tab:blue", alpha=0.35, zorder=2, label=label))

    draw_site(axes, places)
    if found.given[:, 0].any():
        axes.plot(*flat[found.given[:, 0]].T, "s", color="tab:green", markersize=11, fillstyle="none", label="given")
    axes.margins(0.08)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncol=5, frameon=False, fontsize=9)
    left_out = f", {len(found.left_out)} left out" if found.left_out else ""
    figure.suptitle(f"{len(flat)} beacons from above{left_out}" + ("" if found.checked else " (unchecked)"))
    return figure
