import sys
from pathlib import Path

import numpy as np
import pytest
from driver_messages import DEFINITIONS, Types, forget_definitions, header

from mdskf_ros.core import InputError
from mdskf_ros.offline.bag_types import OUR_DEFINITIONS
from mdskf_ros.offline.range_table import open_ranges, read_ranges

ROOT = Path(__file__).resolve().parents[2]
OURS = {f"mdskf_ros/{name}": (ROOT / f"msg/{name}.msg").read_text() for name in ("RangeList", "RangeMatrix")}
START, DAY, NAN = 1700000000.0, 86400.0, np.nan


@pytest.fixture(scope="module")
def types():
    return Types(OURS)


def link(types, stamp, source="T", target="A", distance=2.0, **more):
    values = {"node_ids": [source, target], "sources": [0], "targets": [1], "ranges": [distance]} | more
    return types.make("mdskf_ros/RangeList", header=header(stamp), **values)


def rows(table):
    ids = np.array(table.ids)
    return list(
        zip((table.times - START).round(4), ids[table.sources], ids[table.targets], table.distances, strict=True)
    )


def test_the_built_in_definitions_are_those_of_the_messages():
    for name, text in OURS.items():
        fields = [line for line in text.splitlines() if line and not line.startswith("#")]
        assert OUR_DEFINITIONS[name.replace("/", "/msg/")].splitlines() == fields


@pytest.mark.parametrize("form", ["ros1", "sqlite", "humble", "mcap", "lone file", "metadata"])
def test_our_messages_give_the_table_of_the_same_csv_file(tmp_path, form):
    types = Types(OURS, ros=1 if form == "ros1" else 2)
    matrix = {"node_ids": ["NA", "0123", "unused"], "ranges": [0, 1.5, NAN, 1.5, 0, NAN, NAN, NAN, 0]}
    records = [
        ("/a/ranges", START + 0.01, types.make("mdskf_ros/RangeMatrix", header=header(START), **matrix)),
        ("/a/chatter", START + 0.5, types.make("std_msgs/String", data="hello")),
        ("/a/range_list", START + 1.01, link(types, START + 1, "Küche", "NA", rss=[-80.0], time_offsets=[-0.25])),
        ("/a/range_list", START + 2.01, link(types, START + 2, "0123", "NA", 3.0)),
    ]
    path = tmp_path / ("run.bag" if form == "ros1" else "run")
    types.write_bag(path, records, "MCAP" if form in ("mcap", "lone file") else "SQLITE3")
    if form == "humble":
        forget_definitions(path)
    path = {"lone file": path / "run.mcap", "metadata": path / "metadata.yaml"}.get(form, path)
    (tmp_path / "same.csv").write_text(
        f"time,source,target,range,rss\n{START},NA,0123,1.5,\n{START + 0.75},Küche,NA,2,-80\n{START + 2},0123,NA,3,\n",
        encoding="utf-8",
    )
    table, same = open_ranges(path), read_ranges(tmp_path / "same.csv")
    assert (table.ids, rows(table), table.variances) == (same.ids, rows(same), None)
    np.testing.assert_array_equal(table.rss, same.rss)


def test_a_range_from_both_ends_counts_once(tmp_path, types):
    sent = [(0, "A", "B", 2), (0.001, "B", "A", 2), (0.002, "A", "B", 2), (0.003, "B", "A", 2)]
    sent += [(0.1, "A", "B", 2), (0.101, "B", "A", 2.5), (0.2, "A", "B", 2.5), (0.201, "A", "B", 2.5)]
    bag = types.write_bag(tmp_path / "a", [("/l", START + t, link(types, START + t, *rest)) for t, *rest in sent])
    assert rows(open_ranges(bag)) == [sent[0], sent[2], *sent[4:]]


def test_radios_with_no_clock_or_a_wrong_one_join_the_rest(tmp_path, types, caplog):
    records = []
    for time in START + np.arange(20) / 10:
        stamps = {"A": time, "B": time, "C": time, "hours off": time + 7200, "no clock": 0}
        records += [("/l", time + 60 * DAY, link(types, stamp, name, "X")) for name, stamp in stamps.items()]
    table = open_ranges(types.write_bag(tmp_path / "a", records))
    np.testing.assert_allclose(table.times - START, np.repeat(np.arange(20) / 10, 5), atol=1e-4)
    assert "40 of 100 messages" in caplog.text


def test_a_bad_message_costs_only_itself(tmp_path, types, caplog):
    changes = [{}, {"targets": [5]}, {"ranges": [1.0, 2.0]}, {"target": "T"}, {"target": "=A1"}, {}]
    records = [("/l", START + k / 10, link(types, START + k / 10, **change)) for k, change in enumerate(changes)]
    assert rows(open_ranges(types.write_bag(tmp_path / "a", records))) == [(0, "T", "A", 2), (0.5, "T", "A", 2)]
    assert "skipped 4 bad messages" in caplog.text


def test_a_type_that_the_bag_does_not_define_comes_from_a_sourced_workspace(tmp_path, monkeypatch):
    types = Types()
    message = types.make("nlink_parser/LinktrackNodeframe3", nodes=[{"id": 1, "dis": 2.0}])
    bag = forget_definitions(types.write_bag(tmp_path / "a", [("/frame", START, message)]))
    with pytest.raises(InputError, match="does not say what a nlink_parser/msg/LinktrackNodeframe3 holds"):
        open_ranges(bag, "nooploop")
    (tmp_path / "share/nlink_parser/msg").mkdir(parents=True)
    for name in ("LinktrackNodeframe3", "LinktrackNode2"):
        (tmp_path / f"share/nlink_parser/msg/{name}.msg").write_text(DEFINITIONS[f"nlink_parser/{name}"])
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert rows(open_ranges(bag, "nooploop")) == [(0, "N0", "N1", 2)]


def test_a_bag_without_the_wanted_topics_says_what_to_try(tmp_path, types):
    message = types.make("sensor_msgs/Range", range=1.0)
    with pytest.raises(InputError, match="try --driver tiers"):
        open_ranges(types.write_bag(tmp_path / "a", [("/uwb/tof/n_1/n_2/distance", START, message)]))
    with pytest.raises(InputError, match="sensor_msgs/msg/Range on /sonar"):
        open_ranges(types.write_bag(tmp_path / "b", [("/sonar", START, message)]), "tiers")


@pytest.mark.parametrize("name", ["a.bag", "a.db3", "a.mcap"])
def test_a_damaged_bag_is_one_line(tmp_path, types, name):
    (tmp_path / name).write_bytes(b"not a bag at all" * 20)
    with pytest.raises(InputError, match=f"{name} cannot be read as a bag"):
        open_ranges(tmp_path / name)
    with pytest.raises(InputError, match=f"no metadata.yaml: name one of its files, such as .*{name}"):
        open_ranges(tmp_path)


def test_a_missing_rosbags_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.highlevel", None)
    (tmp_path / "a.bag").touch()
    with pytest.raises(InputError, match="pip install rosbags"):
        open_ranges(tmp_path / "a.bag")


def test_the_tiers_bag_gives_the_ranges_that_were_extracted_from_it(shared, types):
    table = open_ranges(shared / "devices/ros2-bag-tiers/test1", "tiers")
    extracted = read_ranges(shared / "recordings/tiers-swarm-static/ranges.csv")
    table = table.select((table.sources != table.ids.index("n8")) & (table.targets != table.ids.index("n8")))
    assert len(extracted) <= len(table) <= len(extracted) + 5  # The extract ends with its truth.
    assert np.ptp(table.times) == pytest.approx(np.ptp(extracted.times), abs=0.05)
