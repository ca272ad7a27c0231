import math
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

from mdskf_ros.core import InputError
from mdskf_ros.drivers.links import Link, to_ranges
from mdskf_ros.drivers.mapping import load_driver

PLAIN = {"type": "radio/Scan", "source": "robot", "target": '"{peers[].address}"', "range": "peers[].millimetres"}


@dataclass
class Peer:
    address: object
    millimetres: float
    spread: float = 0.0
    good: bool = True


@dataclass
class Scan:
    peers: list
    tag: int = 7
    uptime: int = 1500
    data: list = field(default_factory=lambda: [3.0, 21.0, 4.5])


@pytest.fixture
def driver(tmp_path):
    def load(**changes):
        lines = [f"{key}: {value}\n" for key, value in (PLAIN | changes).items() if value is not None]
        (tmp_path / "radio.yaml").write_text("".join(lines))
        return load_driver(str(tmp_path / "radio.yaml"))

    return load


def read(driver, message, topic="/scan"):
    return driver.reader(topic, "radio/msg/Scan").links(message)


def test_scale_applies_to_the_range_and_its_spread(driver):
    scan = Scan([Peer(1, 2500.0, spread=100.0)])
    assert read(driver(scale="1e-3", deviation="peers[].spread"), scan)[0][2:4] == pytest.approx((2.5, 0.01))
    assert read(driver(scale=0.001, variance="peers[].spread"), scan)[0][2:4] == pytest.approx((2.5, 1e-4))


@pytest.mark.parametrize("name", ["0123", "0E15", "1E15", "12", "no", "NA", "Küche"])
def test_ids_stay_as_typed(driver, name):
    assert read(driver(source=name), Scan([Peer(name + "x", 1.0)]))[0][:2] == (name, name + "x")


def test_an_id_can_be_formatted_or_looked_up(driver):
    mapping = driver(source='"{tag}"', target='"DW{peers[].address:04X}"', names="{tag: {7: 007}}")
    assert read(mapping, Scan([Peer(0x9A, 1.0)]))[0][:2] == ("007", "DW009A")


def test_ids_and_range_from_fixed_entries_of_an_array(driver):
    mapping = driver(source='"{data[0]}"', target='"{data[1]}"', range="data[2]")
    assert read(mapping, Scan([]))[0][:3] == ("3", "21", 4.5)


def test_ids_from_both_indices_of_a_nested_list(driver):
    mapping = driver(source='"{#1}"', target='"A{#2}"', range="peers[].millimetres[]")
    links = read(mapping, Scan([Peer(0, [1.0, 2.0]), Peer(0, [3.0])]))
    assert [link[:3] for link in links] == [("0", "A0", 1), ("0", "A1", 2), ("1", "A0", 3)]


def test_invalid_ignored_and_empty_entries_are_left_out_but_a_negative_range_reaches_the_tracker(driver):
    peers = [Peer(1, 1.0, good=False), Peer(2, 0.0), Peer(3, math.nan), Peer(4, 1.0), Peer(5, -1.0), Peer(6, 1.0)]
    assert [link.target for link in read(driver(valid="peers[].good", ignore="[4]"), Scan(peers))] == ["5", "6"]


def test_a_numeric_stamp_has_its_own_scale(driver):
    assert driver(stamp="uptime", stamp_scale=0.001).reader("/a", "radio/msg/Scan").stamp(Scan([])) == 1.5
    assert driver().reader("/a", "radio/msg/Scan").stamp(Scan([])) == 0


@pytest.mark.parametrize(
    ("pattern", "topic", "source"),
    [
        ("tag_{a}/scan", "/fleet/tag_0E15/scan", "0E15"),
        ("tag_{a}/scan", "/old_tag_1/scan", None),
        ("tag_{a}/scan", "/tag_1/scan/raw", None),
        ("/tag_{a}/scan", "/fleet/tag_1/scan", None),
        ("/tag_{a}/scan", "tag_1/scan", "1"),
    ],
)
def test_an_id_from_the_topic(driver, pattern, topic, source):
    reader = driver(topic=pattern, source='"{a}"').reader(topic, "radio/msg/Scan")
    assert (reader and reader.links(Scan([Peer("B", 1.0)]))[0].source) == source


def test_another_type_is_not_read(driver):
    assert driver().reader("/scan", "other/msg/Scan") is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scael": 0.001}, "line 5: unknown key 'scael': did you mean 'scale'"),
        ({"messages": "[{sorce: a}]"}, "did you mean 'source'"),
        ({"messages": "[]"}, "messages must be a list"),
        ({"range": None}, "range is missing"),
        ({"source": "{tag}"}, "line 2: source starts with a brace, so put it in quotes"),
        ({"source": '"{tag"'}, "brace without its partner"),
        ({"scale": "0,001"}, "line 5: scale must be a positive number"),
        ({"scale": 0}, "positive number"),
        ({"type": "Scan"}, "package/Message"),
        ({"range": "peers/distance"}, "not a path to a field"),
        ({"range": "tag"}, "more lists than the range"),
        ({"range": "tag", "target": '"{#}"'}, "index into a list"),
        ({"topic": "tag_*/scan"}, "each varying part"),
        ({"names": "{address: {1: A}}"}, r"did you mean 'peers\[\].address'"),
        ({"variance": "tag", "deviation": "tag"}, "not both"),
        ({"ignore": "[1E15]"}, "in quotes"),
    ],
)
def test_a_bad_mapping_names_its_file_and_cause(driver, changes, message):
    with pytest.raises(InputError, match=rf"radio\.yaml.*{message}"):
        driver(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"range": "peers[].milimetres"}, "did you mean 'millimetres'"),
        ({"range": "peers[]"}, "not a number: choose from its fields address, millimetres"),
        ({"range": "data", "target": "A"}, r"it is a list, so add \[\]"),
        ({"range": "peers.millimetres", "target": "A"}, r"it is a list, so add \[\]"),
        ({"range": "tag[]", "target": "A"}, "not a list"),
        ({"rss": "data[5]"}, "has only 3 entries"),
        ({"source": "tag"}, "'tag' names a field"),
        ({"source": '"{data[2]}"'}, "not text or a whole number"),
        ({"source": '"={tag}"'}, "formula"),
    ],
)
def test_a_mapping_that_does_not_fit_the_message_says_why(driver, changes, message):
    with pytest.raises(InputError, match=message):
        read(driver(**changes), Scan([Peer(1, 1.0)]))


def test_a_misspelled_preset_or_missing_file():
    with pytest.raises(InputError, match="did you mean 'nooploop'"):
        load_driver("NoopLop")
    with pytest.raises(InputError, match="no mapping file"):
        load_driver("missing.yaml")


def test_links_become_ranges():
    ranges = to_ranges(2.0, [Link("T", "A", 1.0, rss=-80.0), Link("T", "B", 2.0)])
    assert [ranges.ids[k] for k in (*ranges.sources, *ranges.targets)] == ["T", "T", "A", "B"]
    assert ranges.variances is None
    assert ranges.rss[0] == -80


def test_drivers_import_no_ros():
    code = "import sys, mdskf_ros.drivers.mapping, mdskf_ros.drivers.dwm1001; sys.exit('rclpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_radio_with_two_drivers_is_offered_both():
    with pytest.raises(InputError, match="dwm1001_ros, dwm1001_serial"):
        load_driver("DWM1001", ("dwm1001_serial",))
