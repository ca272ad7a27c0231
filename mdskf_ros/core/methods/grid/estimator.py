"""Feeds each ranged node's belief, and keeps what is reported of it honest."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.config import TrackerConfig
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.grid.belief import Lattice
from mdskf_ros.core.methods.grid.evidence import Evidence
from mdskf_ros.core.methods.grid.hearing import Hearing
from mdskf_ros.core.methods.grid.layout import Layout
from mdskf_ros.core.methods.grid.summary import density
from mdskf_ros.core.methods.grid.track import Track
from mdskf_ros.core.methods.node_by_node import NodeByNode, leaves_a_mirror
from mdskf_ros.core.report import Density
from mdskf_ros.core.roster import Roster
from mdskf_ros.core.site import Site

_VAGUE = 0.4  # A spread of this share of the longest range means that the bearing is unknown.


class Estimator(NodeByNode):
    def __init__(self, site: Site, roster: Roster, config: TrackerConfig) -> None:
        super().__init__(site, roster, config)
        self._hearing = Hearing(roster, site.error_model)
        self._layout = Layout(site, config, self._hearing.model)
        self._tracks: dict[str, Track] = {}

    def update(self, links: Links) -> None:
        """Nodes take their beacons' ranges. One that these leave in doubt also takes those to well-placed nodes."""
        self.grow()
        fresh, novelty = self._hearing.hear(links)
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
        self._hearing.keep(rows)
        self._tracks = {name: track for name, track in self._tracks.items() if self.roster.slot(name) is not None}

    def nlos_probability(self) -> Floats:
        return self._hearing.newest["blocked"]

    def density(self, slot: int) -> Density | None:
        track = self._tracks.get(self.roster.ids[slot])
        return None if track is None else density(track.belief)

    def _recent(self, slot: int, time: float) -> tuple[Indices, Indices]:
        """The rows of a node's links that are not yet given up, and the slots at their other ends."""
        first, second = self.roster.pairs
        rows = ((first == slot) | (second == slot)).nonzero()[0]
        rows = rows[self._hearing.newest["time"][rows] >= time - max(self.config.lost_after, self.config.max_lateness)]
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
        name, config = self.roster.ids[slot], self.config
        recent, track = self._evidence(self._hearing.newest[rows], peers, time), self._tracks.get(name)
        # A hint can choose a side only once there are two, so the search is repeated when beacons first hold the node.
        if (
            track is None
            or time - track.time > config.lost_after
            or (held and not track.held_by_beacons and self.hint(slot) is not None)
        ):
            track = self._tracks[name] = Track(self._layout.lattice(name), recent, time, self.hint(slot))
        else:
            evidence, drifts = self._evidence(fresh, anchors, time), self._hearing.newest["drift"][rows]
            track.update(evidence, float(novelty.mean()), recent, drifts, time, config.max_speed)
        track.held_by_beacons = held
        position, covariance, several, two_heights = track.summary
        lasting, self._hearing.newest["blocked"][rows] = _lasting_error(
            track.belief.lattice, recent, position, covariance
        )
        vague = covariance[0, 0] + covariance[1, 1] > (_VAGUE * recent.ranges.max()) ** 2
        ambiguous = several or vague or (not held and self._in_line(slot, peers))
        fix = position, covariance + lasting, ambiguous, two_heights
        self.record(np.array([slot]), time, *(np.array([value]) for value in fix))

    def _evidence(self, heard: np.ndarray, anchors: Indices, time: float) -> Evidence:
        ages, slack = time - heard["time"], 0.0
        if anchors[-1] >= self.roster.beacon_count:
            fixes = self.fixes[anchors]
            slack = np.einsum("nii->n", fixes["covariance"][:, :2, :2]) / 2
            ages = np.maximum(ages, np.where(anchors < self.roster.beacon_count, 0, time - fixes["time"]))
        slack = slack + (self.config.max_speed / 2 * ages) ** 2
        return Evidence(self._hearing.model, self.fixes["position"][anchors], heard["range"], heard["prior"], slack)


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
