import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.survey import room, simulated_site
from mdskf_ros.cli.main import mdskf
from mdskf_ros.offline.beacons import read_beacons
from mdskf_ros.offline.range_table import RangeTable

IDS = ("0123", "0E15", "NA", "Küche", "$a_1$", "x,y")
TURN = ("--counterclockwise", "0123, NA,$a_1$")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs mdskf in a folder that holds ranges.csv."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = simulated_site(room(6, random), random).ranges
    with open("ranges.csv", "w", encoding="utf-8") as file:
        RangeTable(IDS, table.times, table.sources, table.targets, table.distances).write(file)
    return lambda *arguments: CliRunner().invoke(mdskf, arguments, catch_exceptions=False)


def test_the_output_is_a_beacons_file_and_a_drawing(run, tmp_path):
    result = run("survey", "ranges.csv", "-o", "beacons.csv", *TURN)
    assert result.exit_code == 0 and "Offset: +0." in result.output
    assert (tmp_path / "beacons.survey.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "beacons.csv").read_text(encoding="utf-8").startswith("id,x,y,sd_x,sd_y\n")
    beacons = read_beacons("beacons.csv")
    assert sorted(beacons) == sorted(IDS) and beacons["0123"] == (0, 0)


def test_a_file_of_heights_gives_a_site_in_3d(run, tmp_path):
    (tmp_path / "heights.csv").write_text("id,z\n" + "".join(f'"{name}",2.5\n' for name in IDS), encoding="utf-8")
    assert run("survey", "ranges.csv", "-o", "beacons.csv", "--beacons", "heights.csv", *TURN).exit_code == 0
    assert [point[2] for point in read_beacons("beacons.csv").values()] == [2.5] * 6


@pytest.mark.parametrize(
    "arguments",
    [
        ("-o", "beacons.csv"),
        ("-o", "beacons.csv", "--align", *TURN),
        ("-o", "ranges.csv", *TURN),
        ("-o", "a.png", "--plot", "a.png", *TURN),
        ("-o", "beacons.csv", "--plot", "a.word", *TURN),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, tmp_path, arguments):
    before = (tmp_path / "ranges.csv").read_bytes()
    result = run("survey", "ranges.csv", *arguments)
    assert result.exit_code == 1 and len(result.output.splitlines()) == 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
