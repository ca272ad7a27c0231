"""Classical MDS on each snapshot, registered on the beacons: section 2.1 of the paper."""

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.links import Links
from mdskf_ros.core.mds import double_centre, embed
from mdskf_ros.core.methods.snapshots.misfit import map_errors
from mdskf_ros.core.methods.snapshots.snapshot import Snapshot
from mdskf_ros.core.methods.snapshots.snapshot_method import SnapshotMethod


class Estimator(SnapshotMethod):
    max_nodes = 1000

    def update(self, links: Links) -> None:
        snapshot = self.snapshot(links)
        if snapshot is None:
            return
        gram = double_centre(self.squared_distances(snapshot, links.time))
        points = self.register(snapshot, embed(gram, self.site.dimensions))
        self.record(links, snapshot, points, *map_errors(snapshot, points, self.config.gamma))

    def squared_distances(self, snapshot: Snapshot, time: float) -> Floats:
        return snapshot.distances() ** 2
