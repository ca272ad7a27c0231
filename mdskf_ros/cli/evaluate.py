"""mdskf evaluate"""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click
import numpy as np

from mdskf_ros.cli.options import PATH, driver_option, file_option
from mdskf_ros.cli.progress import load_ranges
from mdskf_ros.offline.beacons import Beacons, read_beacons
from mdskf_ros.offline.evaluation import Score, compare, summarise
from mdskf_ros.offline.figures import check_figure_path, save_figure
from mdskf_ros.offline.samples import Samples
from mdskf_ros.offline.track_file import read_track
from mdskf_ros.offline.track_plot import plot_track
from mdskf_ros.offline.truth import read_truth

_LISTED = 12
# Each column's heading, field of Score, and format.
_COLUMNS = (
    ("samples", "samples", ","),
    ("available", "available", ".1%"),
    ("tracked", "tracked", ".1%"),
    ("mean", "mean", ".3f"),
    ("RMSE", "rmse", ".3f"),
    ("95th pct", "p95", ".3f"),
    ("claimed RMSE", "claimed_rmse", ".3f"),
    ("in 95% ellipse", "inside95", ".1%"),
    ("z RMSE", "height_rmse", ".3f"),
    ("z in 2 sd", "height_inside", ".1%"),
    ("3D mean", "mean_3d", ".3f"),
)


@click.command()
@click.argument("track_path", metavar="TRACK", type=PATH)
@file_option("--truth", "The true positions: time,id,x,y[,z].", required=True)
@file_option("--plot", "Draw the paths and the error, as .png, .svg or .pdf.")
@file_option("--ranges", "Score each node at every time it was ranged, and not only at the track's rows.")
@driver_option
@file_option("--beacons", "Draw the beacons and leave them unscored. With just two, allow the mirror image.")
@click.option(
    "--align", type=click.Choice(["run", "snapshot"]), help="For a track with no beacons: fit it to the truth."
)
@click.option(
    "--warm-up",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Leave out the start. By default a tenth of the rows, and at least 1.5 s.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the overall figures as JSON.")
def command(
    track_path: Path,
    truth_path: Path,
    plot_path: Path | None,
    ranges_path: Path | None,
    driver: str | None,
    beacons_path: Path | None,
    align: str | None,
    warm_up: float | None,
    as_json: bool,
) -> None:
    """Score TRACK against the truth: error, availability, and whether its covariances are honest."""
    if plot_path:
        check_figure_path(plot_path, [track_path, truth_path, ranges_path, beacons_path])
    beacons = read_beacons(beacons_path) if beacons_path else Beacons()
    track, truth = read_track(track_path), read_truth(truth_path)
    samples = compare(track, truth, load_ranges(ranges_path, driver) if ranges_path else None, beacons, align, warm_up)
    overall = summarise(samples)
    if plot_path:
        save_figure(plot_track(samples, beacons, track_path.name), plot_path)
    if as_json:
        click.echo(json.dumps({name: x if math.isfinite(x) else None for name, x in asdict(overall).items()}))
        return
    times = samples.estimates.times
    how = f", aligned over each {align}" if align else ", up to the mirror image" if len(beacons) == 2 else ""
    click.echo(f"Horizontal error in metres, from time {times.min():.1f} to {times.max():.1f}{how}:")
    click.echo("\n".join(_table(samples, overall)))
    if unscored := [name for name in track.ids if name not in truth]:
        click.echo(
            f"Not scored, for want of truth: {', '.join(unscored[:_LISTED])}{', ...' * (len(unscored) > _LISTED)}"
        )


def _table(samples: Samples, overall: Score) -> Iterator[str]:
    """A row for each node, or for the worst if they are many, and one for all."""
    ids, nodes, errors = samples.estimates.ids, samples.estimates.nodes, samples.errors
    places = np.arange(len(ids))
    if len(ids) > _LISTED:
        found = ~np.isnan(errors)
        sums, counts = (np.bincount(nodes[found], weights, len(ids)) for weights in (errors[found], None))
        places = np.argsort(-np.where(counts, sums / np.maximum(counts, 1), np.inf), kind="stable")[:_LISTED]
    scores = [(ids[place], summarise(samples.of_node(place))) for place in places.tolist()] if len(ids) > 1 else []
    scores.append((f"all {len(ids):,}" if scores else ids[0], overall))
    columns = [column for column in _COLUMNS if not math.isnan(getattr(overall, column[1]))]
    rows = [["worst nodes" if len(ids) > _LISTED else "node", *(heading for heading, _, _ in columns)]]
    rows += [[name, *(_cell(getattr(score, field), form) for _, field, form in columns)] for name, score in scores]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _cell(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
