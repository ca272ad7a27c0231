"""A recording: a folder that holds ranges.csv and, where known, beacons.csv and truth.csv."""

from dataclasses import dataclass
from pathlib import Path

from mdskf_ros.offline.beacons import Beacons, read_beacons
from mdskf_ros.offline.range_table import RangeTable, read_ranges
from mdskf_ros.offline.truth import Truth, read_truth


@dataclass(frozen=True)
class Recording:
    ranges: RangeTable
    beacons: Beacons
    truth: Truth | None


def read_recording(folder: Path | str) -> Recording:
    beacons, truth = Path(folder) / "beacons.csv", Path(folder) / "truth.csv"
    return Recording(
        read_ranges(Path(folder) / "ranges.csv"),
        read_beacons(beacons) if beacons.exists() else Beacons(),
        read_truth(truth) if truth.exists() else None,
    )
