"""Feeds each ranged node's belief, and keeps what is reported of it honest."""

import math
from dataclasses import dataclass

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.error_model import builtin_model
from mdskf_ros.core.errors import InputError
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.grid.belief import Belief, Lattice
from mdskf_ros.core.methods.grid.evidence import Evidence
from mdskf_ros.core.methods.grid.summary import MAX_CELLS, density, keep_mode_near, summarise
from mdskf_ros.core.methods.node_by_node import NodeByNode, leaves_a_mirror, padded
from mdskf_ros.core.report import Density
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

_STRAIGHT_FOR = 0.2  # Seconds that a node keeps its heading, so that the kernel does not vanish at high rates.
_MODE_MEMORY = 5  # In correlation times.
_CHECK_EVERY = 0.5
_USUAL_GAIN, _GREATEST_GAIN, _RESTART_DOUBT = 3.0, 11.0, 12.0  # Log likelihood ratios.
_UNHEARD = np.array(
    (-np.inf, np.nan, np.nan, np.nan), [("time", float), ("range", float), ("prior", float), ("blocked", float)]
)


@dataclass(slots=True)
class _Track:
    belief: Belief
    checked: float
    doubt: float = 0.0
    held_by_beacons: bool = False


class Estimator(NodeByNode):
    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        self.model = site.error_model or builtin_model()
        self._cell = self._choose_cell()
        self._tracks: dict[str, _Track] = {}
        self._heard = np.full(0, _UNHEARD)

    def update(self, links: Links) -> None:
        """Nodes take their beacons' ranges. One that beacons leave in doubt then takes those to nodes that they hold."""
        self.grow()
        fresh, novelty = self._hear(links)
        count = self.roster.beacon_count
        ends = np.concatenate((links.sources, links.targets))
        others = np.concatenate((links.targets, links.sources))
        order = np.lexsort((others, ends))
        order = order[ends[order] >= count]
        groups = np.split(order, np.flatnonzero(np.diff(ends[order])) + 1) if len(order) else []
        waiting = []
        for group in groups:
            slot, anchors, own = int(ends[group[0]]), others[group], group % len(fresh)
            rows, peers = self._recent(slot, links.time)
            if self._in_line(slot, peers[peers < count]):
                waiting.append((slot, anchors, own, rows, peers))
            elif anchors[0] < count:
                own, anchors, near = own[anchors < count], anchors[anchors < count], peers < count
                self._update(slot, links.time, fresh[own], novelty[own], anchors, rows[near], peers[near], True)
        helpers = self._helpers(links.time, [item[0] for item in waiting], [item[4] for item in waiting])
        for slot, anchors, own, rows, peers in waiting:
            usable, near = helpers[anchors], helpers[peers]
            if usable.any() and near.any():
                own, anchors = own[usable], anchors[usable]
                self._update(slot, links.time, fresh[own], novelty[own], anchors, rows[near], peers[near], False)

    def keep(self, slots: Mask, rows: Mask) -> None:
        super().keep(slots, rows)
        self._heard = padded(self._heard, len(rows), _UNHEARD)[rows]
        self._tracks = {name: track for name, track in self._tracks.items() if self.roster.slot(name) is not None}

    def nlos_probability(self) -> Floats:
        return padded(self._heard, len(self.roster.pair_time), _UNHEARD)["blocked"]

    def density(self, slot: int) -> Density | None:
        track = self._tracks.get(self.roster.ids[slot])
        return track and density(track.belief)

    def _hear(self, links: Links) -> tuple[np.ndarray, Floats]:
        """Correct the ranges and keep each link's newest. Returns them, and what each is worth after the last."""
        model, ids = self.model, self.roster.ids
        delays: Floats | float = 0.0
        if model.delays:
            delays = sum(model.delays_of([ids[k] for k in ends.tolist()]) for ends in (links.sources, links.targets))
        fresh = np.full(len(links.rows), _UNHEARD)
        fresh["time"] = links.time if links.ages is None else links.time - links.ages
        fresh["range"] = model.correct(links.distances, delays)
        fresh["prior"] = model.nlos_prior(fresh["range"], links.rss, links.first_path)
        self._heard = padded(self._heard, len(self.roster.pair_time), _UNHEARD)
        last = self._heard["time"][links.rows]
        order = np.lexsort((fresh["range"], fresh["time"]))
        order = order[fresh["time"][order] >= last[order]]
        self._heard[links.rows[order]] = fresh[order]
        return fresh, model.novelty(fresh["time"] - last)

    def _recent(self, slot: int, time: float) -> tuple[Indices, Indices]:
        """The rows of a node's links that are not yet given up, and the slots at their other ends."""
        first, second = self.roster.pairs
        rows = ((first == slot) | (second == slot)).nonzero()[0]
        rows = rows[self._heard["time"][rows] >= time - max(self.config.lost_after, self.config.max_lateness)]
        peers = first[rows] + second[rows] - slot
        order = peers.argsort()
        return rows[order], peers[order]

    def _in_line(self, slot: int, anchors: Indices) -> bool:
        if len(anchors) < 2:
            return True
        spokes = self.fixes["position"][anchors]
        spokes -= spokes.sum(axis=0) / len(anchors)
        return bool(leaves_a_mirror(spokes.T @ spokes, self.hint(slot) is not None))

    def _helpers(self, time: float, waiting: list[int], peers: list[Indices]) -> Mask:
        """The slots that may serve as anchors. No node that leans on another does, or errors would go round."""
        helpers = np.arange(len(self.fixes) if waiting else 0) < self.roster.beacon_count
        for slot in set(np.concatenate(peers).tolist()) - set(waiting) if waiting else ():
            track, fix = self._tracks.get(self.roster.ids[slot]), self.fixes[slot]
            if track and track.held_by_beacons:
                helpers[slot] = not fix["ambiguous"] and time - fix["time"] <= self.config.coast_after
        return helpers

    def _update(
        self,
        slot: int,
        time: float,
        fresh: np.ndarray,
        novelty: Floats,
        anchors: Indices,
        rows: Indices,
        peers: Indices,
        held: bool,
    ) -> None:
        name, elapsed = self.roster.ids[slot], time - float(self.fixes["time"][slot])
        recent, track = self._evidence(self._heard[rows], peers, time), self._tracks.get(name)
        if track is None or elapsed > self.config.lost_after:
            track = self._tracks[name] = _Track(self._start(slot, recent), time)
        else:
            variance = (self.config.max_speed / 2) ** 2 * elapsed * max(elapsed, _STRAIGHT_FOR)
            memory = math.exp(-elapsed / (_MODE_MEMORY * self.model.correlation_time))
            evidence = self._evidence(fresh, anchors, time)
            track.belief = track.belief.updated(evidence, variance, float(novelty.mean()), memory)
            if held and not track.held_by_beacons and self.hint(slot) is not None:
                track.belief = self._start(slot, recent)
            elif time - track.checked >= _CHECK_EVERY - 1e-6:
                self._check(track, recent, time)
        track.held_by_beacons = held
        position, covariance, several, two_heights = summarise(track.belief)
        lasting, self._heard["blocked"][rows] = _lasting_error(track.belief.lattice, recent, position, covariance)
        ambiguous = several or (not held and self._in_line(slot, peers))
        fix = position, covariance + lasting, ambiguous, two_heights
        self.record(np.array([slot]), time, *(np.array([value]) for value in fix))

    def _evidence(self, heard: np.ndarray, anchors: Indices, time: float) -> Evidence:
        ages, slack = time - heard["time"], 0.0
        if anchors[-1] >= self.roster.beacon_count:
            fixes = self.fixes[anchors]
            slack = np.einsum("nii->n", fixes["covariance"][:, :2, :2]) / 2
            ages = np.maximum(ages, np.where(anchors < self.roster.beacon_count, 0, time - fixes["time"]))
        slack = slack + (self.config.max_speed / 2 * ages) ** 2
        return Evidence(self.model, self.fixes["position"][anchors], heard["range"], heard["prior"], slack)

    def _start(self, slot: int, recent: Evidence) -> Belief:
        margin = math.inf if self.config.grid_margin is None else self.config.grid_margin
        beacons = self.fixes["position"][: self.roster.beacon_count, :2]
        low, high = (beacons.min(axis=0) - margin).tolist(), (beacons.max(axis=0) + margin).tolist()
        if self.site.dimensions == 3:
            bottom, top = self.height_limits(slot)
            low, high = [*low, bottom], [*high, top]
        belief = Belief.search(Lattice(self._cell, tuple(low), tuple(high)), recent)
        if (hint := self.hint(slot)) is not None:
            keep_mode_near(belief, hint)
        return belief

    def _check(self, track: _Track, recent: Evidence, time: float) -> None:
        """Start again if some other place keeps fitting the newest ranges far better, as when a node is carried off."""
        belief, track.checked = track.belief, time
        here, gain = recent.log_likelihood(belief.centres, belief.size).max(), 0.0
        if recent.ceiling() - here > _USUAL_GAIN:
            belief = Belief.search(belief.lattice, recent)
            gain = recent.log_likelihood(belief.centres, belief.size).max() - here
        track.doubt = max(track.doubt + min(gain, _GREATEST_GAIN) - _USUAL_GAIN, 0)
        if track.doubt > _RESTART_DOUBT:
            track.belief, track.doubt = belief, 0.0

    def _choose_cell(self) -> float:
        """Half of the error of a clear range, unless the user chose. A node's density must fit in memory."""
        beacons, cell = self.fixes["position"][:, :2], self.config.grid_cell
        sides = (np.ptp(beacons, axis=0) if len(beacons) else np.zeros(2)) + 2 * (self.config.grid_margin or 0)
        smallest = max(math.sqrt(sides.prod() / MAX_CELLS), sides.max() / MAX_CELLS, 0.001)
        if cell is None:
            return float(
                f"{max(self.model.los.core_width * self.model.los.stretch(sides.max() / 4) / 2, smallest):.2g}"
            )
        if cell < smallest:
            digit = 10 ** (math.floor(math.log10(smallest)) - 1)
            raise InputError(
                f"grid_cell {cell:g} m over {sides[0]:.0f} m × {sides[1]:.0f} m is more than the {MAX_CELLS:,} cells "
                f"that fit in memory: set grid_cell to {math.ceil(smallest / digit - 1e-9) * digit:g} or more"
            )
        return cell


def _lasting_error(lattice: Lattice, recent: Evidence, position: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The covariance from the part of each link's error that no number of repeats averages away, and its P(NLOS)."""
    vectors = position - recent.anchors
    distances = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-12)
    directions = vectors / distances[:, None]
    spread = np.einsum("ij,ij->i", directions @ covariance, directions) + recent.slack
    fit = recent.model.stand_in(recent.ranges - distances, spread, distances, recent.priors)
    variances = recent.model.lasting_share * fit.variance + recent.slack + 1e-8
    # Along a direction that no link measures, an error moves the estimate no further than the limits or the anchors.
    reach = np.minimum(np.subtract(lattice.high, lattice.low) / 2, distances.max() / 2) + 1e-3
    information = directions.T / variances @ directions + np.diag(reach**-2.0)
    information += np.eye(len(position)) * 1e-12 * information.trace()
    return np.linalg.inv(information), fit.nlos_probability
