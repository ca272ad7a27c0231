"""What the tracker refuses, well beyond real use."""

import re

from mdskf_ros.core.errors import InputError

MAX_NODES = 50_000
MAX_LINKS = 2_000_000
MAX_ID_LENGTH = 128
MIN_RANGE = 1e-6
MAX_RANGE = 100_000.0
MAX_COORDINATE = 1e9
MAX_TIME = 1e11
MAX_TIME_OFFSET = 60.0
DUPLICATE_WINDOW = 0.005  # Seconds within which an equal value on the reversed link is the same measurement.

_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def check_id(name: object) -> None:
    """Raise unless `name` can be written to a CSV file, a label and a message as it is."""
    if not isinstance(name, str):
        raise InputError(f"id {name!r} is not text: put it in quotes")
    if not name.strip():
        raise InputError("an id is empty")
    if len(name) > MAX_ID_LENGTH:
        raise InputError(f"id '{name[:20]}...' has {len(name)} characters; the limit is {MAX_ID_LENGTH}")
    if not name.isprintable():
        raise InputError(f"id {name!r} holds a character that cannot be printed")
    if name.lstrip()[0] in "=+-@" and not _NUMBER.fullmatch(name):
        raise InputError(f"id '{name}' starts with '{name.lstrip()[0]}', so a spreadsheet would run it as a formula")
