"""The `mdskf` command. Only the subcommand in use is imported, which keeps start-up short."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

COMMANDS = {
    "simulate": "Write a simulated recording: ranges, beacons and truth.",
    "track": "Turn recorded ranges into positions.",
    "evaluate": "Score a track against the truth.",
    "calibrate": "Learn a site's error model from ranges at known positions.",
    "bounds": "Work out the accuracy that a site allows.",
    "survey": "Find the beacons' positions from their ranges to each other.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__package__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from mdskf_ros.core.errors import InputError

        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def mdskf() -> None:
    """Positions from radio ranges and a few beacons. Units are metres, seconds and dBm."""


def main() -> None:
    # Small matrices gain nothing from BLAS threads, and starting them slows the import of numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The commands make next to no cycles, and searching the libraries for some would cost a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        mdskf(prog_name="mdskf")
    finally:
        gc.freeze()
