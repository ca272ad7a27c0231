"""mdskf track"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdskf_ros.cli.options import PATH, driver_option, file_option, output_option, ranges_argument
from mdskf_ros.cli.progress import load_ranges, progress
from mdskf_ros.cli.track_summary import TrackSummary
from mdskf_ros.core import InputError, Tracker
from mdskf_ros.core.config import METHODS
from mdskf_ros.offline.beacons import Beacons, read_beacons
from mdskf_ros.offline.config_file import ConfigFile, read_config
from mdskf_ros.offline.nodes_file import read_nodes
from mdskf_ros.offline.output import atomic_text, check_output
from mdskf_ros.offline.replay import track_in_parts
from mdskf_ros.offline.track_file import Track
from mdskf_ros.offline.tum import write_tum

if TYPE_CHECKING:
    from mdskf_ros.core.error_model import ErrorModel


@click.command()
@ranges_argument
@file_option("--beacons", "The beacons' positions: id,x,y[,z]. Without any, only the network's shape is tracked.")
@output_option("The track to write, as CSV.")
@click.option("--method", metavar="NAME", help=f"The estimator: {', '.join(METHODS)}. The first is the default.")
@file_option("--config", "Settings as YAML, or the tracker node's parameter file.")
@file_option("--nodes", "What is known of each node, such as its height, as YAML.")
@file_option("--error-model", "An error model from `mdskf calibrate`.")
@driver_option
@click.option("--tum", "tum_path", type=PATH, metavar="DIR", help="Also write DIR/ID.tum for each node, for evo.")
def command(
    ranges_path: Path,
    beacons_path: Path | None,
    output_path: Path,
    method: str | None,
    config_path: Path | None,
    nodes_path: Path | None,
    error_model_path: Path | None,
    driver: str | None,
    tum_path: Path | None,
) -> None:
    """Turn RANGES, a CSV file or a ROS bag, into positions."""
    settings = read_config(config_path) if config_path else ConfigFile()
    beacons_path = beacons_path or settings.files.get("beacons_file")
    nodes_path = nodes_path or settings.files.get("nodes_file")
    error_model_path = error_model_path or settings.files.get("error_model_file")
    inputs = [ranges_path, beacons_path, config_path, nodes_path, error_model_path, driver]
    check_output(output_path, inputs)
    if tum_path and (tum_path.is_file() or tum_path.resolve() == output_path.resolve()):
        raise InputError(f"--tum needs a folder, and {tum_path} is a file")
    config = settings.config if method is None else replace(settings.config, method=method)
    beacons = read_beacons(beacons_path) if beacons_path else Beacons()
    priors = read_nodes(nodes_path).priors if nodes_path else {}
    tracker = Tracker(beacons, beacons.configure(config), priors, _error_model(error_model_path))
    ranges = load_ranges(ranges_path, driver)

    summary, parts = TrackSummary(tracker, ranges, priors), []
    with atomic_text(output_path) as file:
        messages = progress(summary.watch(), len(ranges.stamps), "Tracking", "update")
        for number, part in enumerate(track_in_parts(tracker, messages)):
            part.write(file, header=not number)
            summary.count(part)
            if tum_path:
                parts.append(part)
        summary.require_positions()
        if tum_path:
            write_tum(Track.join(parts), tum_path, [*inputs, output_path])
    click.echo("\n".join(summary.lines(output_path)), err=output_path == Path("/dev/stdout"))


def _error_model(path: Path | None) -> "ErrorModel | None":
    if path is None:
        return None
    from mdskf_ros.offline.model_file import read_error_model

    return read_error_model(path)
