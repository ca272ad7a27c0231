import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from serial_tag import LINE, LINKS, SerialTag

from mdskf_ros.drivers.dwm1001 import Dwm1001, parse_lec

pytest.importorskip("serial")


@contextmanager
def reading(path, tag_id=""):
    heard = SimpleNamespace(lines=[], states=[])
    radio = Dwm1001(str(path), tag_id, heard.lines.append, lambda state, _: heard.states.append(state), patience=0.8)
    thread = threading.Thread(target=radio.run)
    thread.start()
    try:
        yield heard
    finally:
        radio.stop()
        thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def links(line):
    return {link.target: link.range for link in line}


def test_a_line_with_or_without_a_position():
    assert parse_lec(LINE + b"\r") == parse_lec(b"dwm> " + LINE[: LINE.index(b",POS")]) == LINKS


@pytest.mark.parametrize("line", [b"", b"dwm> lec", b"POS,1.00,2.00,0.50,60", b"DIST,0", b"\xff\x00@\x01"])
def test_other_lines_hold_no_ranges(line):
    assert parse_lec(line) == {}


def test_a_line_cut_short_never_gives_a_wrong_range():
    for end in range(len(LINE)):
        assert parse_lec(LINE[:end]).items() <= LINKS.items()
        assert parse_lec(LINE[:end] + LINE).items() <= LINKS.items()


@pytest.mark.parametrize(
    "garbled",
    [
        b"AN0,AAAA,0.00,0",
        b"AN0,AAAA,0.00,0.00,1.00",
        b"AN0,AAA,0.00,0.00,0.00,1.00",
        b"AN0,AAAA,0.00,0.00,0.00,1.001.50",
    ],
)
def test_a_garbled_group_costs_only_itself(garbled):
    assert parse_lec(LINE.replace(b",AN1", b"," + garbled + b",AN1")) == LINKS


def test_an_anchor_with_two_ranges_is_left_out():
    assert parse_lec(LINE.replace(b",POS", b",AN1,0123,0.00,0.00,0.00,1.00,POS")) == {"0E15": 3.25}


@pytest.mark.parametrize("state", [{}, {"in_shell": True}, {"in_shell": True, "reporting": True}], ids=str)
def test_a_tag_is_made_to_report_from_any_state(tmp_path, state):
    with SerialTag(tmp_path / "tty", **state) as tag, reading(tag.path) as heard:
        wait_until(lambda: len(heard.lines) > 5)
    assert links(heard.lines[-1]) == LINKS
    assert heard.lines[-1][0].source == "00A7"
    assert tag.commands.count(b"lec") == (0 if state.get("reporting") else 1)


@pytest.mark.parametrize(("given", "source"), [("", "tag"), ("0123", "0123")])
def test_a_tag_that_cannot_be_asked_its_id(tmp_path, given, source):
    with SerialTag(tmp_path / "tty", reporting=True, deaf=True) as tag, reading(tag.path, given) as heard:
        wait_until(lambda: heard.lines)
    assert heard.lines[0][0].source == source


def test_reading_waits_for_the_port_and_survives_unplugging(tmp_path):
    with reading(tmp_path / "tty") as heard:
        for _ in range(2):
            wait_until(lambda: heard.states and "will keep trying" in heard.states[-1])
            heard.lines.clear()
            with SerialTag(tmp_path / "tty"):
                wait_until(lambda: heard.lines)
            assert links(heard.lines[0]) == LINKS


def test_a_tag_out_of_reach_is_left_on_and_one_that_restarts_is_woken(tmp_path):
    with SerialTag(tmp_path / "tty") as tag, reading(tag.path) as heard:
        wait_until(lambda: heard.lines)
        tag.in_reach, asked = False, tag.commands.count(b"si")
        wait_until(lambda: tag.commands.count(b"si") > asked + 1)
        assert "anchors in reach" in heard.states[-1]
        assert tag.reporting
        tag.in_shell = tag.reporting = False
        tag.in_reach = True
        heard.lines.clear()
        wait_until(lambda: heard.lines)


def test_lines_of_real_radios(shared, tmp_path):
    lines = (shared / "devices/dwm1001/shell_lines.txt").read_bytes().splitlines()
    whole = [
        {fields[k]: float(fields[k + 4]) for k in (3, 9, 15, 21)}
        for fields in (lines[n].decode().split(",") for n in (2, 6))
    ]
    with SerialTag(tmp_path / "tty", lines) as tag, reading(tag.path) as heard:
        wait_until(lambda: len(heard.lines) >= 5)
    found = [links(line) for line in heard.lines[:5]]
    assert [found[0], found[4]] == whole
    assert [len(line) for line in found] == [4, 3, 2, 2, 4]
