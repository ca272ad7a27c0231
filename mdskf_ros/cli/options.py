"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Any

import click

# A missing file is reported by whatever opens it, in one line like every other bad input.
PATH = click.Path(path_type=Path, readable=False)

ranges_argument = click.argument("ranges_path", metavar="RANGES", type=PATH)
driver_option = click.option(
    "--driver", metavar="PRESET", help="For a bag of a radio driver's messages: its preset's name, or a mapping file."
)


def file_option(flag: str, text: str, required: bool = False) -> Any:
    """An option that names a file. The command gets --error-model as `error_model_path`, a Path or None."""
    name = flag.lstrip("-").replace("-", "_")
    return click.option(flag, f"{name}_path", type=PATH, metavar="FILE", required=required, help=text)


def output_option(text: str, metavar: str = "FILE") -> Any:
    """-o, which the command gets as `output_path`."""
    return click.option("-o", "--output", "output_path", type=PATH, metavar=metavar, required=True, help=text)
