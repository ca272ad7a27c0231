"""Who ranges to whom in a round, and when. Nodes are numbered first, then beacons."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.sim.scenario import Scenario

_FEW_RADIOS = 200


class Schedule:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._nodes, self._radios = scenario.node_count, scenario.node_count + scenario.beacon_count
        self._fixed: tuple[Indices, Indices, Floats | None] | None = None
        if scenario.links == "beacons":
            sources, beacons = np.divmod(np.arange(self._nodes * scenario.beacon_count), scenario.beacon_count)
            self._fixed = sources, beacons + self._nodes, self._phases(sources)
        elif scenario.links == "all" and (scenario.radio.max_range is None or self._radios <= _FEW_RADIOS):
            sources, targets = np.triu_indices(self._radios, 1)
            self._fixed = sources, targets, self._phases(sources)

    def links(self, positions: Floats) -> tuple[Indices, Indices, Floats | None]:
        """Each pair once, sorted, and how far into the round it ranges: from 0 to 1, or None for all at the start."""
        if self._fixed:
            return self._fixed
        from scipy.spatial import cKDTree

        tree = cKDTree(positions)
        if self._scenario.links == "all":
            first, second = tree.query_pairs(self._scenario.radio.max_range, output_type="ndarray").T
        else:
            count = min(self._scenario.neighbours + 1, self._radios)
            first, second = np.arange(self._nodes).repeat(count), tree.query(positions[: self._nodes], count)[1].ravel()
        keys = np.sort((np.minimum(first, second) * self._radios + np.maximum(first, second))[first != second])
        sources, targets = np.divmod(keys[np.diff(keys, prepend=-1) > 0], self._radios)
        return sources, targets, self._phases(sources)

    def _phases(self, sources: Indices) -> Floats | None:
        if self._scenario.messages == "round" or not len(sources):
            return None
        return (
            sources / (sources[-1] + 1) if self._scenario.messages == "node" else np.arange(len(sources)) / len(sources)
        )
