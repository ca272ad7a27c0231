"""mdskf bounds"""

from pathlib import Path

import click

from mdskf_ros.cli.options import driver_option, file_option, ranges_argument
from mdskf_ros.cli.progress import load_ranges, progress
from mdskf_ros.offline import bounds_report
from mdskf_ros.offline.beacons import read_beacons
from mdskf_ros.offline.bounds import LEAST_SQUARES, Bounds, join
from mdskf_ros.offline.config_file import ConfigFile, read_config
from mdskf_ros.offline.figures import check_figure_path, save_figure
from mdskf_ros.offline.model_file import read_error_model
from mdskf_ros.offline.nodes_file import read_nodes
from mdskf_ros.offline.truth import read_truth


@click.command()
@ranges_argument
@file_option("--beacons", "The beacons' positions: id,x,y[,z].", required=True)
@file_option("--truth", "The nodes' true positions: time,id,x,y[,z].", required=True)
@file_option("--error-model", "An error model from `mdskf calibrate`, best learned on other ranges.", required=True)
@file_option("--plot", "The picture of the error distributions. By default MODEL's name with -bounds.png.")
@file_option("--config", "Settings as YAML. grid_cell, grid_margin and link_window apply.")
@file_option("--nodes", "What is known of each node, such as its height, as YAML.")
@driver_option
def command(
    ranges_path: Path,
    beacons_path: Path,
    truth_path: Path,
    error_model_path: Path,
    plot_path: Path | None,
    config_path: Path | None,
    nodes_path: Path | None,
    driver: str | None,
) -> None:
    """Work out the error on RANGES with nothing known of the motion, and with the motion known exactly."""
    model = read_error_model(error_model_path)
    settings = read_config(config_path) if config_path else ConfigFile()
    nodes_path = nodes_path or settings.files.get("nodes_file")
    inputs = [ranges_path, beacons_path, truth_path, error_model_path, config_path, nodes_path, driver]
    plot_path = plot_path or error_model_path.with_name(f"{error_model_path.stem}-bounds.png")
    check_figure_path(plot_path, inputs)
    priors = read_nodes(nodes_path).priors if nodes_path else {}
    beacons, truth = read_beacons(beacons_path), read_truth(truth_path)
    bounds = Bounds(load_ranges(ranges_path, driver), beacons, truth, model, settings.config, priors)

    errors = join(list(progress(bounds, len(bounds), "Bounding", "node")))
    click.echo(f"{len(errors[LEAST_SQUARES])} snapshots of {len(bounds)} node{'s' * (len(bounds) > 1)}\n")
    click.echo("\n".join(bounds_report.table(errors)) + "\n")
    if not any(variant.signals for variant in errors):
        click.echo("The ranges have no signal strength.")
    elif not model.odds.signals:
        click.echo("The error model makes no use of signal strength.")
    save_figure(bounds_report.draw(errors), plot_path, inputs)
    click.echo(f"Wrote {plot_path}")
