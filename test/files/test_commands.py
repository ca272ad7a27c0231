import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from mdskf_ros.cli.main import COMMANDS, mdskf
from mdskf_ros.core import Tracker
from mdskf_ros.offline import replay
from mdskf_ros.offline.recording import read_recording
from mdskf_ros.offline.track_file import read_track

TRACK = "track room/ranges.csv --beacons room/beacons.csv -o track.csv"


def run(line, code=0):
    result = CliRunner().invoke(mdskf, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("simulate room -o room --duration 8")


def test_simulate_track_and_evaluate():
    assert "400 positions of 5 nodes" in run(TRACK + " --method mds")
    assert "all 5" in run("evaluate track.csv --truth room/truth.csv --plot plot.svg")
    figures = json.loads(run("evaluate track.csv --truth room/truth.csv --ranges room/ranges.csv --json"))
    assert figures["available"] == 1 and figures["mean"] < 0.3 and figures["height_rmse"] is None
    assert "<svg" in Path("plot.svg").read_text()


def test_the_track_and_tum_files_hold_the_trackers_rows(monkeypatch):
    monkeypatch.setattr(replay, "_BATCH_UPDATES", 7)
    run(TRACK + " --tum tum")
    recording, track = read_recording("room"), read_track("track.csv")
    expected = replay.run_tracker(Tracker(recording.beacons), recording.ranges)
    assert [track.ids[node] for node in track.nodes] == [expected.ids[node] for node in expected.nodes]
    rows = np.c_[expected.times, expected.positions]
    np.testing.assert_allclose(np.c_[track.times, track.positions], rows, atol=1e-6)
    poses = [(*row, 0, 0, 0, 0, 1) for row in rows[expected.nodes == expected.ids.index("r2")]]
    np.testing.assert_allclose(np.loadtxt("tum/r2.tum"), poses, atol=1e-6)


def test_a_header_with_no_beacons_tracks_a_3d_shape():
    run("simulate ceiling -o room --duration 4 --nodes 8 --set links=all --set beacons={} --set radio.offset=0")
    assert Path("room/beacons.csv").read_text() == "id,x,y,z\n"
    assert "frame of its own" in run(TRACK + " --method mds")
    assert read_track("track.csv").dimensions == 3
    assert json.loads(run("evaluate track.csv --truth room/truth.csv --align snapshot --json"))["mean"] < 0.2


def test_a_parameter_file_gives_settings_and_files_and_flags_override_it():
    Path("ros.yaml").write_text("/**:\n  ros__parameters: {method: ekf, beacons_file: room/beacons.csv}\n")
    for flags, method in (("", "ekf"), ("--method mds", "mds")):
        run(f"track room/ranges.csv --config ros.yaml -o other.csv {flags}")
        run(f"{TRACK} --method {method}")
        assert Path("other.csv").read_text() == Path("track.csv").read_text()


def test_the_summary_tells_of_rejected_ranges_learned_values_and_unheard_ids():
    with open("room/ranges.csv", "a") as file:
        file.write("1.0,r1,A,0\n2.0,r1,ghost,-1\n")
    Path("nodes.yaml").write_text("R1: {agility: 1}\n")
    summary = run(TRACK + " --nodes nodes.yaml")
    for text in ("2 rejected", "Never placed:     ghost", "not in the ranges: R1", "Range noise", "Beacon residuals"):
        assert text in summary


def rewrite_ranges(change):
    header, *rows = Path("room/ranges.csv").read_text().splitlines()
    cells = change([row.split(",") for row in rows])
    Path("room/ranges.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in cells)]))


def test_the_order_of_rows_changes_nothing():
    rewrite_ranges(lambda rows: [*rows, [1.0, "r1", "A", 5], [1.0, "r1", "A", 6]])
    run(TRACK + " --method ekf")
    first = Path("track.csv").read_text()
    rewrite_ranges(np.random.default_rng(0).permutation)
    run(TRACK + " --method ekf")
    assert Path("track.csv").read_text() == first


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda rows: [*rows, [4e9, "r1", "A", 5]], "a range from 'r1' is stamped 4,000,000,000 s after"),
        (lambda rows: [[float(t) - 7200 * (a == "r2"), a, *more] for t, a, *more in rows], "from 'r2' are stamped 7,2"),
        (lambda rows: [[float(t) + 3600 * (float(t) > 5), *more] for t, *more in rows], None),
    ],
)
def test_wrong_stamps_are_named_but_a_pause_is_not(change, warning):
    rewrite_ranges(change)
    summary = run(TRACK + " --method mds")
    assert "in 2 stretches" in summary and "residuals: A" in summary and ", D " in summary
    assert warning in summary if warning else "clock" not in summary


def test_millimetres_are_named_and_give_no_track():
    rewrite_ranges(lambda rows: [[*link, float(distance) * 1000] for *link, distance in rows])
    assert "millimetres" in run(TRACK, code=1)
    assert not Path("track.csv").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("track missing.csv -o track.csv", "missing.csv: No such file"),
        ("track room -o track.csv", "name the file"),
        ("track room/truth.csv -o track.csv", "no column named source"),
        ("track room/ranges.csv -o room/ranges.csv", "would overwrite the input"),
        ("track room/ranges.csv --beacons room/beacons.csv -o room/beacons.csv", "would overwrite the input"),
        ("track room/ranges.csv -o room", "is a folder"),
        ("track zeros.csv -o track.csv", "no node could be placed"),
        (TRACK + " --method ekff", "did you mean 'ekf'"),
        ("evaluate room/truth.csv --truth room/truth.csv --plot plot.doc", "must end in"),
        ("evaluate room/truth.csv --truth room/truth.csv --warm-up 99", "leaves nothing"),
        ("evaluate room/truth.csv --truth room/truth.csv --warm-up nan", "leaves nothing"),
        ("track room/ranges.csv -o track.csv/new.csv", "is a file, not a folder"),
        ("simulate room -o real", "not from a simulation"),
        ("simulate room/simulated.yaml -o room", "would overwrite the input"),
        ("simulate room -o new --set radio.nois=1", "did you mean 'noise'"),
        ("simulate room -o new --set nodes=many", "nodes must be"),
        ("simulate room -o new --set noise", "KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(line, message):
    Path("track.csv").write_text("an earlier track")
    Path("zeros.csv").write_text("time,source,target,range\n0,A,B,0\n")
    shutil.copytree("room", "real", ignore=shutil.ignore_patterns("*.yaml"))
    before = files()
    (error,) = run(line, code=1).splitlines()
    assert message in error
    assert files() == before


def test_a_simulated_folder_holds_the_scenario_that_makes_it_again():
    run("simulate office -o first --seed 7 --nodes 2 --duration 3 --set radio.noise=1e-5")
    run("simulate first/simulated.yaml -o second")
    assert all(path.read_bytes() == Path("second", path.name).read_bytes() for path in Path("first").iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert f"mdskf {name} [OPTIONS]" in run(f"{name} --help")


def run_process(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[2])} | variables
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=True)


def test_help_imports_no_heavy_library():
    assert "numpy" not in run_process("-X", "importtime", "-m", "mdskf_ros.cli", "--help").stderr


@pytest.mark.skipif(version("click").startswith("8.0."), reason="this click refuses to start in an ASCII locale")
def test_ids_are_written_as_read_in_an_ascii_locale():
    path = Path("room/ranges.csv")
    path.write_bytes(path.read_bytes().replace(b"r1", "Küche".encode()))
    run_process("-m", "mdskf_ros.cli", *TRACK.split(), LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "Küche" in read_track("track.csv").ids


@pytest.mark.parametrize(("name", "limit"), [("autocal-lab", 0.2), ("chemnitz-labyrinth", 0.3)])
def test_real_radios_are_tracked(shared, name, limit):
    Path("real").symlink_to(shared / "recordings" / name)
    run("track real/ranges.csv --beacons real/beacons.csv -o track.csv")
    figures = json.loads(run("evaluate track.csv --truth real/truth.csv --ranges real/ranges.csv --json"))
    assert figures["mean"] < limit and figures["available"] > 0.95


@pytest.mark.parametrize(
    ("stamp", "warning"),
    [
        (lambda time: round(1000 * time), "if they are milliseconds"),
        (lambda time: "1.7E+09", "if they were rounded"),
        (lambda time: 1_700_000_000 + round(1000 * time), None),
        (lambda time: round(10 * time), None),
    ],
)
def test_times_in_milliseconds_or_rounded_are_named(stamp, warning):
    rewrite_ranges(lambda rows: [[stamp(float(time)), *more] for time, *more in rows])
    summary = run(TRACK + " --method mds")
    assert warning in summary if warning else "whole numbers" not in summary


def test_the_summary_names_the_nodes_that_stay_ambiguous():
    assert "Mostly ambiguous" not in run(TRACK)
    rewrite_ranges(lambda rows: [row for row in rows if "r1" not in row or "A" in row or "B" in row])
    assert "Mostly ambiguous: r1\n" in run(TRACK)
