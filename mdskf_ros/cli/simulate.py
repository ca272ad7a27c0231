"""mdskf simulate"""

import math
from pathlib import Path
from typing import Any

import click

from mdskf_ros.cli.options import output_option
from mdskf_ros.cli.progress import progress
from mdskf_ros.core import InputError
from mdskf_ros.offline.yaml_file import parse_yaml
from mdskf_ros.sim import Simulator, load_scenario, scenario_names
from mdskf_ros.sim.record import write_recording
from mdskf_ros.sim.scenario_file import scenario_path


@click.command(epilog=f"Shipped scenarios: {', '.join(scenario_names())}.")
@click.argument("scenario")
@output_option("The folder to write.", metavar="DIR")
@click.option("--seed", type=int, help="The same seed gives the same recording.")
@click.option("--duration", type=float, metavar="SECONDS", help="How long to simulate.")
@click.option("--nodes", type=int, help="How many nodes, beacons not counted.")
@click.option("--set", "changes", metavar="KEY=VALUE", multiple=True, help="Change any value, as in radio.noise=0.1.")
def command(scenario: str, output_path: Path, changes: tuple[str, ...], **flags: Any) -> None:
    """Write ranges.csv, beacons.csv and truth.csv for SCENARIO, a shipped name or a YAML file."""
    values = _parse_changes(changes) | {name: value for name, value in flags.items() if value is not None}
    simulator = Simulator(load_scenario(scenario, **values))
    duration = simulator.scenario.duration
    rounds = progress(simulator.rounds(duration), math.ceil(duration * simulator.scenario.rate), "Simulating", "round")
    count = write_recording(simulator, rounds, output_path, [scenario_path(scenario)])
    radios = f"{len(simulator.node_ids):,} nodes and {len(simulator.beacons):,} beacons"
    click.echo(f"Wrote {output_path}: {count:,} ranges among {radios} over {duration:g} s.")


def _parse_changes(changes: tuple[str, ...]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for change in changes:
        path, equals, text = change.partition("=")
        *parents, key = path.strip().split(".")
        section = values
        for parent in parents:
            section = section.setdefault(parent, {}) if isinstance(section, dict) else section
        if not equals or not isinstance(section, dict):
            raise InputError(f"--set {change}: expected KEY=VALUE, as in radio.noise=0.1, with each key once")
        section[key] = parse_yaml(f"value: {text}".encode(errors="replace"), f"--set {change}")["value"]
    return values
