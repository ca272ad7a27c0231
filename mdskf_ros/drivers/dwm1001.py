"""A Decawave DWM1001 tag on a serial port, read through its shell's `lec` command."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from threading import Event
from typing import Any

from mdskf_ros.core.limits import check_id
from mdskf_ros.drivers.links import Link

BAUD_RATE = 115200
UNNAMED_TAG = "tag"

_NUMBER = rb"-?\d+\.\d\d"
# A group counts only if whole and followed by what may follow one: lost bytes can splice two numbers into a third.
_GROUP = re.compile(rb"AN\d+,([0-9A-F]{4})(?:,%b){3},(%b)(?=,AN\d|,POS|\s*$)" % (_NUMBER, _NUMBER))
_ADDRESS = re.compile(rb"addr=x[0-9A-F]{12}([0-9A-F]{4})\s")
_LONGEST_LINE = 4096
_SLOWEST_UPDATE = 64.0


def parse_lec(line: bytes) -> dict[str, float]:
    """Metres to each anchor in a `lec` line, by id. Garbled groups, and an anchor with two ranges, are left out."""
    found: dict[str, set[float]] = {}
    for anchor, distance in _GROUP.findall(line):
        if float(distance) > 0:
            found.setdefault(anchor.decode(), set()).add(float(distance))
    return {anchor: distances.pop() for anchor, distances in found.items() if len(distances) == 1}


class Dwm1001:
    """Keeps a tag reporting, through restarts and unplugging, and hands each line's links to `on_links`.

    `on_state` gets a sentence whenever the connection changes, and whether it is a fault. Without a `tag_id`, the
    tag's id is its own short address. `patience` is the silence, in seconds, after which the radio is asked why.
    """

    def __init__(
        self,
        port: str,
        tag_id: str,
        on_links: Callable[[list[Link]], None],
        on_state: Callable[[str, bool], None],
        patience: float = 2.0,
    ) -> None:
        if tag_id:
            check_id(tag_id)
        self._path, self._given_id, self._patience = port, tag_id, patience
        self._on_links, self._on_state = on_links, on_state
        self._stop = Event()
        self._state = ""
        self._port: Any = None
        self._tag_id = tag_id
        self._unfinished = b""
        self._answered = self._reported = False

    def run(self) -> None:
        """Read until `stop` is called."""
        import serial

        while not self._stop.is_set():
            try:
                with serial.Serial(self._path, BAUD_RATE, timeout=0.05, write_timeout=1, exclusive=True) as self._port:
                    self._tag_id, self._unfinished = self._given_id, b""
                    self._converse()
            except OSError as error:
                self._tell(f"cannot read {self._path}, and will keep trying: {error.strerror or error}", fault=True)
                self._stop.wait(self._patience / 4)

    def stop(self) -> None:
        self._stop.set()

    def _converse(self) -> None:
        # lec is a toggle, and a tag at rest may report once a minute, so silence alone is no reason to send it.
        switched_on, wait = False, self._patience
        in_shell = self._ask_address()
        while not self._stop.is_set():
            if not (in_shell or self._reported):
                self._open_shell()
                switched_on = self._answered
            self._tag_id = self._tag_id or UNNAMED_TAG
            self._listen(wait)
            while self._reported and not self._stop.is_set():
                switched_on, wait = True, self._patience
                self._listen(wait)
            if self._stop.is_set():
                return
            in_shell = self._ask_address()
            if self._reported:
                continue
            cause = "is it a tag, with anchors in reach?" if in_shell else "it does not answer as a DWM1001"
            self._tell(f"no ranges from {self._path}: {cause}", fault=True)
            if in_shell and not switched_on:
                self._port.write(b"lec\r")
                wait = min(2 * wait, _SLOWEST_UPDATE)

    def _ask_address(self) -> bool:
        """Whether the shell is open. Its answer also names the tag."""
        self._answered = False
        self._port.write(b"si\r")
        self._listen(self._patience / 4)
        return self._answered

    def _open_shell(self) -> None:
        # Two returns within a second open the shell; a sleeping radio takes one more to wake.
        for _ in range(3):
            self._port.write(b"\r")
            self._listen(self._patience / 20)
        self._listen(self._patience / 2)
        self._ask_address()
        if not self._reported:
            self._port.write(b"lec\r")

    def _listen(self, seconds: float) -> None:
        self._reported = False
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self._stop.is_set():
            *lines, rest = (self._unfinished + self._port.read(self._port.in_waiting or 1)).split(b"\n")
            self._unfinished = rest[-_LONGEST_LINE:]
            for line in lines:
                self._take(line)

    def _take(self, line: bytes) -> None:
        if address := _ADDRESS.search(line + b"\n"):
            self._answered, self._tag_id = True, self._given_id or address[1].decode()
        self._reported |= b"DIST," in line
        ranges = parse_lec(line)
        if ranges and self._tag_id:
            self._tell(f"reading tag {self._tag_id} on {self._path}", fault=False)
            self._on_links([Link(self._tag_id, anchor, distance) for anchor, distance in ranges.items()])

    def _tell(self, state: str, fault: bool) -> None:
        if state != self._state:
            self._state = state
            self._on_state(state, fault)
