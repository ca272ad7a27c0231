"""Each command that takes ranges gives the same from a driver's bag as from a CSV file."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from driver_messages import Types, header

from mdskf_ros.cli.main import mdskf
from mdskf_ros.offline.track_file import read_track
from mdskf_ros.offline.truth import read_truth

PLACES = {1: (0, 0), 2: (9, 0), 3: (10, 7), 4: (0, 8), 5: (3, 2), 6: (6, 5)}
COMMANDS = {
    "track": ("--beacons", "beacons.csv", "--method", "ekf"),
    "survey": ("--counterclockwise", "n1,n2,n3"),
    "calibrate": ("--beacons", "beacons.csv", "--truth", "truth.csv"),
}


def run(*arguments):
    result = CliRunner().invoke(mdskf, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("ros", "bag"), [(1, "run.bag"), (2, "run")])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_bag_gives_what_its_ranges_give(tmp_path, monkeypatch, command, ros, bag):
    monkeypatch.chdir(tmp_path)
    types, random, records, rows = Types({}, ros), np.random.default_rng(0), [], []
    for number, (a, b) in enumerate(list(combinations(PLACES, 2)) * 40):
        time = 1_700_000_000 + number / 64
        distance = round(256 * (np.hypot(*np.subtract(PLACES[a], PLACES[b])) + random.normal(0.2, 0.05))) / 256
        message = types.make("sensor_msgs/Range", header=header(time), range=distance)
        records += [(f"/uwb/tof/n_{x}/n_{y}/distance", time + 5e6, message) for x, y in ((a, b), (b, a))]
        rows.append(f"{time},n{a},n{b},{distance}\n")
    types.write_bag(tmp_path / bag, records)
    places = [f"n{number},{x},{y}\n" for number, (x, y) in PLACES.items()]
    Path("ranges.csv").write_text("time,source,target,range\n" + "".join(rows))
    Path("beacons.csv").write_text("id,x,y\n" + "".join(places[:4]))
    Path("truth.csv").write_text("time,id,x,y\n" + "".join(f"0,{place}" for place in places[4:]))

    run(command, "ranges.csv", "-o", "a/out", *COMMANDS[command])
    run(command, bag, "--driver", "tiers", "-o", "b/out", *COMMANDS[command])
    assert Path("a/out").read_text() == Path("b/out").read_text()


def test_the_tiers_bag_is_tracked(shared, tmp_path):
    pytest.importorskip("rosbags")
    site, bag = shared / "recordings/tiers-swarm-static", shared / "devices/ros2-bag-tiers/test1"
    run("track", bag, "--driver", "tiers", "--beacons", site / "beacons.csv", "-o", tmp_path / "track.csv")
    track, truth = read_track(tmp_path / "track.csv"), read_truth(site / "truth.csv")
    last = {name: track.positions[track.nodes == track.ids.index(name)][-1, :2] for name in truth.ids}
    assert np.mean([np.linalg.norm(last[name] - truth.path(name)[1][-1]) for name in truth.ids]) < 0.3
