"""The NLOS paper's accuracy bounds: the grid filter's error under the two extreme motion models.

With nothing known of the motion, the prior is flat and each snapshot stands alone. With the motion known exactly, the
speed kernel is a point, so every range so far bears on one unknown: where the path lies. A filter with any real motion
model or sensor should come out between the two.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdskf_ros.core import InputError, NodePrior, Ranges, Tracker, TrackerConfig
from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.error_model import ErrorModel
from mdskf_ros.core.methods.grid.belief import Belief, Lattice
from mdskf_ros.core.methods.grid.evidence import Evidence
from mdskf_ros.core.methods.grid.layout import Layout
from mdskf_ros.core.methods.grid.summary import keep_mode_near, summarise
from mdskf_ros.offline.beacons import Beacons
from mdskf_ros.offline.calibration.samples import Samples, gather, true_positions
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.truth import Truth, rows_by_id

MOST_SNAPSHOTS = 400
_MOST_NODES = 20
_FEWEST_BEACONS = 3
_REFRESH = 1.3  # The known-motion estimate is worked out anew each time that the snapshots have grown by this factor.


@dataclass(frozen=True)
class Variant:
    """`motion` is "unknown" or "known" for the Bayes filter, and None for least squares."""

    motion: str | None
    signals: bool = False

    @property
    def label(self) -> str:
        if self.motion is None:
            return "least squares"
        return f"motion {self.motion}, {'with' if self.signals else 'without'} signal strength"


LEAST_SQUARES = Variant(None)
Errors = dict[Variant, Floats]


@dataclass(frozen=True)
class _Walk:
    """A node's snapshots, as rows of the samples, and its true position from the site's origin at each."""

    node: str
    snapshots: list[Indices]
    truths: Floats


class Bounds:
    """Iterating gives, for one node at a time, each variant's horizontal errors on the same snapshots."""

    def __init__(
        self,
        table: RangeTable,
        beacons: Beacons,
        truth: Truth,
        model: ErrorModel,
        config: TrackerConfig | None = None,
        nodes: Mapping[str, NodePrior] | None = None,
    ) -> None:
        config = replace(beacons.configure(config), method="least_squares")
        self._baseline = Tracker(beacons, config, nodes)
        site, samples = self._baseline.site, _node_to_beacon(gather(table, beacons, truth))
        self._samples, self._model, self._layout = samples, model, Layout(site, config, model)
        self._walks = []
        for node, snapshots in _choose_snapshots(samples, config.link_window).items():
            last = np.array([rows.max() for rows in snapshots])
            truths = true_positions(samples.ids, samples.sources[last], samples.times[last], beacons, truth)
            self._walks.append(_Walk(node, snapshots, truths - site.origin))
        self._anchors, self._places = (
            true_positions(samples.ids, ends, samples.times, beacons, truth) - site.origin
            for ends in (samples.targets, samples.sources)
        )
        delays = model.delays_of(samples.ids)
        self._ranges = model.correct(samples.ranges, delays[samples.sources] + delays[samples.targets])
        self._priors = {False: model.nlos_prior(self._ranges)}
        if np.isfinite([samples.rss, samples.first_path]).any():
            self._priors[True] = model.nlos_prior(self._ranges, samples.rss, samples.first_path)

    def __len__(self) -> int:
        return len(self._walks)

    def __iter__(self) -> Iterator[Errors]:
        for walk in self._walks:
            lattice = self._layout.lattice(walk.node)
            offsets = {LEAST_SQUARES: np.array([self._least_squares(rows) for rows in walk.snapshots]) - walk.truths}
            for motion, estimate in (("unknown", self._motion_unknown), ("known", self._motion_known)):
                for signals, priors in self._priors.items():
                    same = signals and np.array_equal(priors, self._priors[False])
                    plain = Variant(motion)
                    offsets[Variant(motion, signals)] = offsets[plain] if same else estimate(walk, lattice, priors)
            yield {variant: np.hypot(values[:, 0], values[:, 1]) for variant, values in offsets.items()}

    def _least_squares(self, rows: Indices) -> Floats:
        samples, tracker = self._samples, self._baseline
        tracker.reset()
        ranges = Ranges(0.0, samples.ids, samples.sources[rows], samples.targets[rows], samples.ranges[rows])
        return tracker.update(ranges).positions[0] - tracker.site.origin

    def _motion_unknown(self, walk: _Walk, lattice: Lattice, priors: Floats) -> Floats:
        places = [self._locate(walk.node, lattice, self._anchors[rows], rows, priors) for rows in walk.snapshots]
        return np.array(places) - walk.truths

    def _motion_known(self, walk: _Walk, lattice: Lattice, priors: Floats) -> Floats:
        """A node that has moved since a range is one that stood still while the beacon moved the same way."""
        offsets, count = np.empty(walk.truths.shape), 1
        while count <= len(offsets):
            rows, now = np.unique(np.concatenate(walk.snapshots[:count])), walk.truths[count - 1]
            anchors = self._anchors[rows] + now - self._places[rows]
            offsets[count - 1 :] = self._locate(walk.node, lattice, anchors, rows, priors) - now
            count = int(count * _REFRESH) + 1
        return offsets

    def _locate(self, node: str, lattice: Lattice, anchors: Floats, rows: Indices, priors: Floats) -> Floats:
        evidence = Evidence(self._model, anchors, self._ranges[rows], priors[rows], np.zeros(len(rows)))
        belief, site = Belief.search(lattice, evidence), self._baseline.site
        if (hint := site.prior(node).position) is not None:
            keep_mode_near(belief, np.array(hint[:2]) - site.origin[:2])
        return summarise(belief, None).position


def join(parts: Sequence[Errors]) -> Errors:
    """Every node's errors together."""
    return {variant: np.concatenate([part[variant] for part in parts]) for variant in parts[0]}


def _node_to_beacon(samples: Samples) -> Samples:
    """The ranges between a node and a beacon, each with the node as its source."""
    is_beacon = np.isin(samples.ids, samples.beacon_ids)
    samples = samples.take(is_beacon[samples.sources] != is_beacon[samples.targets])
    sources = np.where(is_beacon[samples.sources], samples.targets, samples.sources)
    return replace(samples, sources=sources, targets=samples.sources + samples.targets - sources)


def _choose_snapshots(samples: Samples, window: float) -> dict[str, list[Indices]]:
    """For each node, evenly spread moments as rows: each beacon's newest range within `window` seconds."""
    by_node = list(rows_by_id(samples.ids, samples.sources, samples.times).items())
    by_node = sorted(item for item in by_node if len(np.unique(samples.targets[item[1]])) >= _FEWEST_BEACONS)
    chosen = {}
    for place in _spread(len(by_node), _MOST_NODES):
        node, rows = by_node[place]
        times = samples.times[rows]
        ends = np.flatnonzero(np.diff(times, append=np.inf)) + 1
        snapshots = []
        for end in ends[_spread(len(ends), MOST_SNAPSHOTS // min(len(by_node), _MOST_NODES))]:
            recent = rows[times.searchsorted(times[end - 1] - window - 1e-6) : end][::-1]
            snapshots.append(recent[np.unique(samples.targets[recent], return_index=True)[1]])
        if snapshots := [rows for rows in snapshots if len(rows) >= _FEWEST_BEACONS]:
            chosen[node] = snapshots
    if not chosen:
        raise InputError(
            f"no node with a true position ranges {_FEWEST_BEACONS} beacons within link_window ({window:g} s), "
            "so none can be placed from one snapshot"
        )
    return chosen


def _spread(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
