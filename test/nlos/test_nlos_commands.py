"""`mdskf calibrate` and `mdskf bounds`."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from mdskf_ros.cli.main import mdskf
from mdskf_ros.core import InputError
from mdskf_ros.offline import bounds
from mdskf_ros.offline.bounds import LEAST_SQUARES, Bounds, Variant
from mdskf_ros.offline.model_file import read_error_model


@pytest.fixture(autouse=True)
def few_snapshots(monkeypatch):
    monkeypatch.setattr(bounds, "MOST_SNAPSHOTS", 60)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Six surveyed points, with one row of truth each, whose ranges are 0.5 m long and have no signal strength."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    beacons, points = {"A": (0, 0), "B": (10, 0), "C": (10, 8), "D": (0, 8)}, random.uniform(1, 7, (6, 2))
    rows = [
        f"{step / 10},p{k},{name},{np.linalg.norm(point - at) + random.normal(0.5, 0.03)}"
        for step in range(5)
        for k, point in enumerate(points)
        for name, at in beacons.items()
    ]
    (tmp_path / "ranges.csv").write_text("\n".join(["time,source,target,range", *rows]))
    (tmp_path / "beacons.csv").write_text("\n".join(["id,x,y", *(f"{n},{x},{y}" for n, (x, y) in beacons.items())]))
    (tmp_path / "truth.csv").write_text(
        "\n".join(["time,id,x,y", *(f"0,p{k},{x},{y}" for k, (x, y) in enumerate(points))])
    )
    return tmp_path


def run(command, *more):
    return CliRunner().invoke(mdskf, [command, "ranges.csv", "--beacons", "beacons.csv", "--truth", "truth.csv", *more])


def test_calibrate_then_bounds(folder):
    result = run("calibrate", "-o", "site.yaml")
    assert result.exit_code == 0
    assert "too few data" in result.output
    assert read_error_model(folder / "site.yaml").correct(np.array(6.5)) == pytest.approx(6, abs=0.03)
    result = run("bounds", "--error-model", "site.yaml")
    assert "motion known, without signal strength" in result.output
    assert "The ranges have no signal strength" in result.output
    assert all((folder / name).read_bytes().startswith(b"\x89PNG") for name in ("site.png", "site-bounds.png"))


@pytest.mark.parametrize(
    ("output", "truth", "cause"),
    [
        ("truth.csv", None, "would overwrite the input"),
        ("site.png", None, "would both be"),
        ("site.yaml", "time,id,x,y\n0,other,1,1", "'p0' is in neither the beacons nor the truth"),
        ("site.yaml", "time,id,x,y\n900,p0,1,1\n901,p0,2,1", "no range is between two known positions"),
    ],
)
def test_a_failed_calibration_names_the_cause_and_changes_no_file(folder, output, truth, cause):
    if truth:
        (folder / "truth.csv").write_text(truth)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run("calibrate", "-o", output)
    assert result.exit_code == 1
    assert cause in result.output
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_knowing_the_motion_and_the_tables_lowers_the_error(office_model, office_run):
    errors = bounds.join(list(Bounds(office_run.ranges, office_run.beacons, office_run.truth, office_model)))
    means = {variant: values.mean() for variant, values in errors.items()}
    for signals in (False, True):
        assert means[Variant("known", signals)] < means[Variant("unknown", signals)] < means[LEAST_SQUARES] / 2
    assert means[Variant("unknown", True)] < means[Variant("unknown", False)]


def test_the_bounds_are_told_the_motion_but_not_the_place(office_model, office_run):
    truth = replace(office_run.truth, positions=office_run.truth.positions + np.array([3, 4]))
    errors = next(iter(Bounds(office_run.ranges, office_run.beacons, truth, office_model)))
    assert np.median(errors[Variant("known", True)]) == pytest.approx(5, abs=0.3)


def test_bounds_need_three_beacons_at_once(office_model, office_run):
    table = office_run.ranges
    two = np.isin(table.ids, ["A", "B"])
    with pytest.raises(InputError, match="ranges 3 beacons"):
        Bounds(
            table.select(two[table.sources] | two[table.targets]), office_run.beacons, office_run.truth, office_model
        )
