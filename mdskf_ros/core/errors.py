"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Ranges, beacons, settings or a file that cannot be used. The message is one line and names the cause."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """An error for a misspelled name, which suggests the nearest known one or else lists them."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}"
    return InputError(f"unknown {kind} '{name}': {advice}")
