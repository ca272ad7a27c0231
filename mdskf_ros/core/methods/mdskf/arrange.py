"""Finds the best place for some nodes by trying several starts, and says whether it beats where they are."""

from dataclasses import dataclass, replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.guesses import map_group, trilaterate
from mdskf_ros.core.methods.mdskf.knowledge import Knowledge
from mdskf_ros.core.methods.mdskf.network import Network, components
from mdskf_ros.core.methods.mdskf.stacks import dot
from mdskf_ros.core.methods.mdskf.stress import Stress, loss
from mdskf_ros.core.site import Site

ROUNDS, UNFOLD_ROUNDS = 15, 12
FEW_STARTS_FROM = 3000  # Links. So many seldom leave a second minimum that MDS misses.
# What a start's loss rises by for each node, which decides between those that fit the ranges equally.
FAR_FROM_HINT, UNUSUAL_SIDE, UNDERGROUND, FAR_FROM_TRACK = 3.0, 1.0, 2.0, 0.5


@dataclass(frozen=True)
class Arrangement:
    """`points` (d, slots) with the movers in their best place. For each slot, its group's loss before and after."""

    points: Floats
    before: Floats
    after: Floats
    groups: Indices


class Arranger:
    def __init__(self, site: Site, knowledge: Knowledge) -> None:
        self._site, self._knowledge = site, knowledge

    def together(self, network: Network, movers: Mask, placed: Mask) -> Arrangement:
        """Move connected groups of `movers` as wholes."""
        part, slots = network.around(movers)
        return self._arrange(network, part, slots, movers[slots], placed[slots])

    def each_alone(self, network: Network, movers: Mask, placed: Mask) -> Arrangement:
        """Move each of `movers` as if all other nodes stayed."""
        twins = np.concatenate((np.arange(network.size), np.flatnonzero(movers)))
        twin_of = np.cumsum(movers) + network.size - 1
        links, sides = movers[network.pairs].T.nonzero()
        pairs = np.stack((twin_of[network.pairs[sides, links]], network.pairs[1 - sides, links]))
        doubled = replace(network.links(links), points=network.points[:, twins], pairs=pairs)
        is_twin = np.arange(len(twins)) >= network.size
        part, used = doubled.around(is_twin)
        return self._arrange(network, part, twins[used], is_twin[used], placed[twins[used]])

    def _arrange(self, whole: Network, part: Network, slots: Indices, free: Mask, placed: Mask) -> Arrangement:
        groups = components(part.pairs, free)
        stress = Stress(part, free, groups, self._knowledge.limits[:, slots])
        hints = np.where(placed & ~self._knowledge.hinted[slots], np.nan, self._knowledge.hints[:, slots])
        starts = self._starts(stress, hints, placed)
        results = stress.minimise(starts + [part.points] * bool(placed[free].any()), ROUNDS)

        errors = [stress.errors(points) for points in (*results, part.points)]
        scales = np.min([stress.scales(each) for each in errors[:-1]], axis=0)[stress.link_groups]
        losses = np.array([np.bincount(stress.link_groups, loss(each / scales), part.size) for each in errors])
        dislikes = [
            np.bincount(groups, free * self._dislike(points, part, hints, placed), part.size) for points in results
        ]
        best = (losses[:-1] + dislikes).argmin(axis=0)[groups]

        moved = np.flatnonzero(free)
        points, (before, after), labels = whole.points.copy(), np.zeros((2, whole.size)), np.zeros(whole.size, np.intp)
        points[:, slots[moved]] = np.array(results)[best[moved], :, moved].T
        before[slots[moved]], after[slots[moved]] = losses[-1, groups[moved]], losses[best[moved], groups[moved]]
        labels[slots[moved]] = groups[moved]
        return Arrangement(points, before, after, labels)

    def _starts(self, stress: Stress, hints: Floats, placed: Mask) -> list[Floats]:
        network, free, groups = stress.network, stress.free, stress.groups
        sizes = np.bincount(groups[free], minlength=network.size)
        alone = free & (sizes[groups] == 1)
        starts = [network.points.copy() for _ in range(4)]
        if alone.any():
            lone = network.links(alone[network.pairs].any(axis=0))
            # The second pair of starts leans on the shortest ranges, in case a long one is wild.
            nearness = (lone.ranges + lone.deviations) ** -4.0
            starts = trilaterate(lone, alone, lone.deviations**-2.0) + trilaterate(lone, alone, nearness)
        hinted = ~np.isnan(hints[0])
        rough = np.where(np.isnan(hints), network.points * placed, hints)
        trust = np.where(placed, 1e-4, 1e-3 * hinted)
        for group in np.flatnonzero(sizes > 1):
            members = free & (groups == group)
            part, used = network.around(members)
            for start, guess in zip(starts, 2 * map_group(part, free[used], rough[:, used], trust[used]), strict=True):
                start[:, used] = guess
        if (sizes > 1).any():
            if len(network.ranges) >= FEW_STARTS_FROM:
                return [stress.unfold(starts[0], UNFOLD_ROUNDS)]
            starts[2] = np.where(alone, starts[2], stress.unfold(starts[2], UNFOLD_ROUNDS))
            starts[3] = np.where(alone, starts[3], np.where(placed, network.points, starts[3]))
        return starts + [np.where(hinted & free, rough, starts[0])] * bool(hinted.any())

    def _dislike(self, points: Floats, network: Network, hints: Floats, placed: Mask) -> Floats:
        reach = np.median(network.ranges) ** 2 + 1e-9
        to_hint, to_track = np.nansum((points - hints) ** 2, axis=0), dot(*[points - network.points] * 2)
        dislike = np.where(placed, FAR_FROM_TRACK * to_track / (to_track + reach), 0.0)
        dislike += FAR_FROM_HINT * to_hint / (to_hint + reach)
        if len(points) == 3 and self._site.beacon_ids:
            dislike += UNUSUAL_SIDE * (points[2] * self._site.usual_side < 0)
            dislike += UNDERGROUND * (points[2] < min(-self._site.origin[2], self._site.beacons[:, 2].min()) - 0.5)
        return dislike
