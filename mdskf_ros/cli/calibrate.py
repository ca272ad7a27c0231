"""mdskf calibrate"""

from pathlib import Path

import click

from mdskf_ros.cli.options import driver_option, file_option, output_option, ranges_argument
from mdskf_ros.cli.progress import load_ranges
from mdskf_ros.core import InputError
from mdskf_ros.offline.beacons import read_beacons
from mdskf_ros.offline.calibration import gather, learn, report
from mdskf_ros.offline.figures import check_figure_path, save_figure
from mdskf_ros.offline.model_file import write_error_model
from mdskf_ros.offline.output import check_output
from mdskf_ros.offline.truth import read_truth


@click.command()
@ranges_argument
@file_option("--beacons", "The beacons' positions: id,x,y[,z].", required=True)
@file_option("--truth", "The nodes' true positions: time,id,x,y[,z]. One row will do for a fixed point.", required=True)
@output_option("The error model to write, as YAML.", "MODEL")
@file_option("--plot", "The picture of the tables. By default MODEL's name with .png.")
@driver_option
def command(
    ranges_path: Path,
    beacons_path: Path,
    truth_path: Path,
    output_path: Path,
    plot_path: Path | None,
    driver: str | None,
) -> None:
    """Learn how a site's ranges err from RANGES, a CSV file or a ROS bag, taken at known positions."""
    inputs = [ranges_path, beacons_path, truth_path, driver]
    check_output(output_path, inputs)
    plot_path = plot_path or output_path.with_suffix(".png")
    check_figure_path(plot_path, inputs)
    if plot_path.resolve() == output_path.resolve():
        raise InputError(f"the model and its plot would both be {output_path}: give the model a name ending in .yaml")
    beacons, truth = read_beacons(beacons_path), read_truth(truth_path)
    table = load_ranges(ranges_path, driver)

    samples = gather(table, beacons, truth)
    learned = learn(samples)
    save_figure(report.draw(learned), plot_path, inputs)
    write_error_model(output_path, learned.model, inputs)
    click.echo("\n".join(report.summary(learned, len(samples), len(table))))
    click.echo(f"Wrote {output_path} and {plot_path}")
    for warning in report.warnings(learned):
        click.echo(f"Warning: {warning}", err=True)
