"""mdskf survey"""

import csv
from pathlib import Path

import click

from mdskf_ros.cli.options import driver_option, file_option, output_option, ranges_argument


@click.command("survey")
@ranges_argument
@output_option("The beacons file to write.")
@file_option("--beacons", "Known positions or heights, as a beacons file with the other cells empty.")
@click.option("--counterclockwise", metavar="A,B,C", help="Three beacons that run that way round, seen from above.")
@click.option("--align", is_flag=True, help="The known x and y are rough, as from a map: only turn and shift to them.")
@file_option("--plot", "Where to draw the site. By default beside the output, as NAME.survey.png.")
@driver_option
def command(
    ranges_path: Path,
    output_path: Path,
    beacons_path: Path | None,
    counterclockwise: str | None,
    align: bool,
    plot_path: Path | None,
    driver: str | None,
) -> None:
    """Find the beacons' positions from their ranges to each other, in a CSV file or a bag.

    Ranges cannot tell a site from its mirror image, so give three known positions or --counterclockwise. With no known
    position, A is the origin and B is on the x axis.
    """
    from mdskf_ros.cli.progress import load_ranges
    from mdskf_ros.core import InputError
    from mdskf_ros.offline.beacons import read_beacons, write_beacons
    from mdskf_ros.offline.figures import check_figure_path, save_figure
    from mdskf_ros.offline.output import atomic_text, check_output
    from mdskf_ros.offline.survey import aligned_survey, survey
    from mdskf_ros.offline.survey.drawing import draw_survey

    inputs = (ranges_path, beacons_path, driver)
    check_output(output_path, inputs)
    if plot_path is None and (output_path.is_file() or not output_path.exists()):
        plot_path = output_path.with_suffix(".survey.png")
    if plot_path:
        check_figure_path(plot_path, inputs)
        if plot_path.resolve() == output_path.resolve():
            raise InputError(f"the plot and the beacons would both be written to {output_path}")

    known = read_beacons(beacons_path, blanks=True) if beacons_path else {}
    corners = [name.strip() for name in next(csv.reader([counterclockwise]))] if counterclockwise else []
    found = (aligned_survey if align else survey)(load_ranges(ranges_path, driver), known, corners)

    deviations = {f"sd_{axis}": column.round(4) for axis, column in zip("xyz", found.deviations.T, strict=False)}
    with atomic_text(output_path, inputs) as file:
        write_beacons(file, dict(zip(found.ids, found.positions.tolist(), strict=True)), extra=deviations)
        if plot_path:
            save_figure(draw_survey(found), plot_path, inputs)
    click.echo("\n".join(found.summary()))
    click.echo(f"Wrote {output_path}" + (f" and {plot_path}." if plot_path else "."))
