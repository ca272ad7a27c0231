"""What every plot shares: a figure that needs no display, labels that stay text, and a safe save."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdskf_ros.core import InputError
from mdskf_ros.offline.output import Inputs, atomic_path, check_output

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
MAX_LABELS = 30


def new_figure(width: float, height: float) -> Any:
    """A matplotlib Figure of this many inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=120, constrained_layout=True)


def plain(text: str) -> str:
    """A user's text as a label: matplotlib would read $ as mathematics, and drop a legend entry that starts with _."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def draw_site(axes: Any, beacons: Mapping[str, Sequence[float]]) -> None:
    """Make `axes` a map to scale, with the beacons on it."""
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.grid(alpha=0.25)
    if not beacons:
        return
    few = len(beacons) <= MAX_LABELS
    x, y = zip(*(point[:2] for point in beacons.values()), strict=True)
    axes.plot(x, y, "k^", markersize=7 if few else 2, label="beacons", zorder=3)
    for name, point in beacons.items() if few else ():
        axes.annotate(plain(name), point[:2], xytext=(5, 4), textcoords="offset points", fontsize=8)


def check_figure_path(path: Path | str, inputs: Inputs = ()) -> None:
    """Raise now if `save_figure` would refuse the name."""
    check_output(path, inputs)
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")


def save_figure(figure: Any, path: Path | str, inputs: Inputs = ()) -> None:
    check_figure_path(path, inputs)
    with atomic_path(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # An id in a script that the font lacks is drawn as boxes.
        figure.savefig(draft)
