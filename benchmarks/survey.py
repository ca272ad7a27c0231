"""How well and how fast `mdskf survey` finds beacons: `python -m benchmarks.survey [RECORDINGS]`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.markdown import percent, print_machine, print_table, verdict
from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.mds import register
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.recording import read_recording
from mdskf_ros.offline.survey import Survey, survey
from mdskf_ros.offline.survey.frame import leftness

# The mean error to stay within, in metres.
RECORDINGS = {
    "autocal-sport-1": 0.08,
    "autocal-lab": 0.12,
    "tiers-swarm-static": 0.15,
    "autocal-3d": None,
    "michigan-nlos-4": None,
}
_CHI_SQUARE_95 = 5.991


@dataclass(frozen=True)
class Site:
    ranges: RangeTable
    truth: dict[str, Floats]

    @property
    def heights(self) -> dict[str, tuple[float, ...]]:
        """The heights of a 3D site, as `survey` takes them."""
        return {name: (np.nan, np.nan, point[2]) for name, point in self.truth.items() if len(point) == 3}

    def counterclockwise(self) -> list[str]:
        """The widest triangle among the first few beacons, as an installer would name it."""
        names, points = list(self.truth), np.array(list(self.truth.values()))
        corners = max(combinations(range(min(len(names), 12)), 3), key=lambda turn: abs(leftness(points, turn)))
        return [names[corner] for corner in corners[:: 1 if leftness(points, corners) > 0 else -1]]


@dataclass(frozen=True)
class Score:
    errors: Floats
    inside: Floats
    mirrored: bool


def score(found: Survey, site: Site) -> Score:
    """Horizontal errors after rigid alignment, whether each is in its 95% ellipse, and whether it took a mirror."""
    truth = np.array([site.truth[name][:2] for name in found.ids])
    motion = register(truth, found.positions[:, :2])
    misses = motion(truth) - found.positions[:, :2]
    squares = np.einsum("ni,nij,nj->n", misses, np.linalg.pinv(found.covariances[:, :2, :2]), misses)
    return Score(np.linalg.norm(misses, axis=1), squares < _CHI_SQUARE_95, bool(np.linalg.det(motion.rotation) < 0))


def recorded_site(folder: Path) -> Site:
    recording = read_recording(folder)
    assert recording.truth is not None
    truth = {name: recording.truth.path(name)[1].mean(axis=0) for name in recording.truth.ids}
    return Site(recording.ranges, truth | {name: np.array(point) for name, point in recording.beacons.items()})


def simulated_site(
    points: Floats,
    random: np.random.Generator,
    reach: float = np.inf,
    blocked: float = 0.0,
    offset: float = 0.3,
    error: float = 0.05,
    repeats: int = 20,
) -> Site:
    """Each pair within `reach` has a lasting `error`, and a share of them is `blocked`: 0.3 to 3 m long."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    a, b = np.nonzero(np.triu(distances < reach, 1))
    lasting = random.normal(0, error, len(a)) + (random.random(len(a)) < blocked) * random.uniform(0.3, 3, len(a))
    ranges = np.tile(distances[a, b] + offset + lasting, repeats) + random.normal(0, 0.6 * error, len(a) * repeats)
    ids = tuple(f"B{number}" for number in range(len(points)))
    times = np.repeat(np.arange(repeats) / 10, len(a))
    table = RangeTable(ids, times, np.tile(a, repeats), np.tile(b, repeats), ranges)
    return Site(table, dict(zip(ids, points, strict=True)))


def room(count: int, random: np.random.Generator) -> Floats:
    """Beacons round the walls of a 20 m by 12 m room."""
    angles = 2 * np.pi * (np.arange(count) + 0.5 + random.uniform(-0.25, 0.25, count)) / count
    directions = np.column_stack((np.cos(angles), np.sin(angles)))
    return directions / np.abs(directions).max(axis=1, keepdims=True) * (10, 6)


def hall(columns: int, rows: int, random: np.random.Generator, hollow: bool = False) -> Floats:
    """Beacons about 10 m apart, nearest the first corner first. `hollow` keeps a corridor round the edge."""
    cells = np.array(sorted(np.ndindex(columns, rows), key=max))
    if hollow:
        cells = cells[((cells < 2) | (cells >= (columns - 2, rows - 2))).any(axis=1)]
    return 10.0 * cells + random.uniform(-2, 2, cells.shape)


def recorded_rows(folder: Path) -> Iterator[list[object]]:
    for name, limit in RECORDINGS.items():
        site = recorded_site(folder / name)
        found = survey(site.ranges, site.heights, site.counterclockwise())
        result = score(found, site)
        mean, aside = float(result.errors.mean()), sum(link.set_aside for link in found.links)
        met = verdict(mean <= limit and not result.mirrored) if limit else ""
        placed, mirrored = f"{len(found.ids)} of {len(site.truth)}", "**yes**" if result.mirrored else "no"
        inside = f"{result.inside.sum()} of {len(found.ids)}"
        yield [name, placed, mean, float(result.errors.max()), inside, found.offset, aside, mirrored, limit or "", met]


def simulated_rows() -> Iterator[list[object]]:
    layouts = {
        "room, 4": (20, 0.0, np.inf, lambda random: room(4, random)),
        "room, 6": (20, 0.0, np.inf, lambda random: room(6, random)),
        "room, 8": (20, 0.1, np.inf, lambda random: room(8, random)),
        "room, 12": (20, 0.2, np.inf, lambda random: room(12, random)),
        "hall, 100": (5, 0.1, 25.0, lambda random: hall(10, 10, random)),
        "ring of corridors, 104": (5, 0.05, 32.0, lambda random: hall(15, 15, random, hollow=True)),
        "hall, 1,000": (1, 0.1, 25.0, lambda random: hall(40, 25, random)),
    }
    for name, (runs, blocked, reach, layout) in layouts.items():
        scores, seconds, total = [], [], 0
        for seed in range(runs):
            random = np.random.default_rng(seed)
            site = simulated_site(layout(random), random, reach, blocked)
            total, start = total + len(site.truth), time.process_time()
            try:
                scores.append(score(survey(site.ranges, {}, site.counterclockwise()), site))
            except InputError:
                continue
            seconds.append(time.process_time() - start)
        errors = np.concatenate([one.errors for one in scores])
        inside = float(np.concatenate([one.inside for one in scores]).mean())
        accuracy = [percent(len(errors) / total), float(errors.mean()), float(errors.max()), percent(inside)]
        yield [name, f"{blocked:.0%}", runs, *accuracy, sum(one.mirrored for one in scores), float(np.mean(seconds))]


def main() -> None:
    print_machine()
    accuracy = ["placed", "mean error (m)", "worst (m)", "inside 95% ellipse"]
    if len(sys.argv) > 1:
        header = ["recording", *accuracy, "offset (m)", "links set aside", "mirrored", "goal (m)", "met"]
        print_table(header, recorded_rows(Path(sys.argv[1])))
    print_table(["site, beacons", "blocked links", "runs", *accuracy, "mirrored", "CPU time (s)"], simulated_rows())


if __name__ == "__main__":
    main()
