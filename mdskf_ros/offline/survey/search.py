"""Finds the best layout among the many local minima, and those that rival it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.mds import classical_mds, complete, register
from mdskf_ros.offline.survey import fit
from mdskf_ros.offline.survey.fit import Layout
from mdskf_ros.offline.survey.frame import Triple, mirrored, orient
from mdskf_ros.offline.survey.network import Network

_EFFORT = 120  # Beacons times starts. A small site needs many starts, as few links outvote a wrong one.
_RIVAL_WITHIN = 30.0  # Of the best cost. A worse layout has no chance to speak of.
_FIRMLY_HELD = 6  # Clear links beyond twice the bad ones. No other place could win most of them over.


def search(network: Network, turn: Triple | None) -> tuple[Layout, list[Layout]]:
    """The best layout, and the other minima found, all at the noise of the best."""

    def settle(layout: Layout) -> Layout:
        placed = replace(layout, positions=orient(network, layout.positions, turn))
        return _reseat(network, fit.anneal(network, placed))

    def best_of(layouts: list[Layout]) -> Layout:
        return min(layouts, key=lambda layout: fit.cost(network, layout))

    layouts = [settle(start) for start in _starts(network, np.random.default_rng(0))]
    if np.isnan(network.known[:, 2:]).any():  # The known heights may lie in one plane, which is then a mirror.
        best = best_of(layouts)
        flipped = mirrored(best.positions, best.positions[~np.isnan(network.known[:, 2])])
        layouts.append(settle(replace(best, positions=flipped)))
    best = _reseat(network, fit.learn_noise(network, best_of(layouts)))
    costs = [fit.cost(network, layout) for layout in layouts]
    close: list[Layout] = []
    for layout, cost in zip(layouts, costs, strict=True):
        place = orient(network, layout.positions, turn)
        if cost < min(costs) + _RIVAL_WITHIN and all(abs(place - one.positions).max() > best.noise for one in close):
            close.append(replace(layout, positions=place))
    layouts = [best, *(fit.refine(network, replace(one, noise=best.noise)) for one in close)]
    layouts = [replace(layout, positions=orient(network, layout.positions, turn)) for layout in layouts]
    return best_of(layouts), layouts


def places(network: Network, layout: Layout, beacon: int, placed: Mask | None = None) -> tuple[Floats, Floats]:
    """Where a beacon could be (k, d), and at what cost, with the others held. The first is nearest to where it is."""
    links, others = network.neighbours[beacon]
    if placed is not None:
        links, others = links[placed[others]], others[placed[others]]
    anchors, shares = layout.positions[others], network.shares[links]
    ranges = network.ranges[links] - layout.offset - layout.delays[others] - layout.delays[beacon]
    spreads = np.sqrt(layout.noise**2 + network.variances[links])
    free = np.isnan(network.known[beacon])
    points = np.vstack(
        (layout.positions[beacon], _crossings(anchors, ranges, layout.positions[beacon], free[2:].any()))
    )
    points = np.where(free, points, network.known[beacon])
    for step in range(5):
        lines = points[:, None] - anchors
        distances = np.maximum(np.linalg.norm(lines, axis=2), 1e-9)
        costs, weights, _ = fit.loss((ranges - distances) / spreads)
        if step == 4:
            break
        lines *= free / distances[..., None]
        weighted = (lines * (weights * shares / spreads**2)[..., None]).transpose(0, 2, 1)
        information = weighted @ lines + np.eye(len(free)) * (0.01 / layout.noise**2)
        points = points + np.linalg.solve(information, weighted @ (ranges - distances)[..., None])[..., 0]
    return points, costs @ shares


def _crossings(anchors: Floats, ranges: Floats, here: Floats, any_height: bool) -> Floats:
    """Both points at which two anchors' ranges cross, for some pairs of anchors."""
    count = len(anchors)
    first = np.linspace(0, count, min(count, 8), endpoint=False).astype(int)
    first, second = np.tile(first, 2), np.r_[first + count // 2, first + max(count // 3, 1)] % count
    rises = np.zeros(count) if len(here) == 2 else anchors[:, 2] - here[2]
    squares = np.maximum(ranges**2 - rises**2, 0.0)
    base = anchors[second, :2] - anchors[first, :2]
    lengths = np.maximum((base**2).sum(axis=1), 1e-12)
    along = 0.5 + (squares[first] - squares[second]) / (2 * lengths)
    across = np.sqrt(np.maximum(squares[first] / lengths - along**2, 0.0))[:, None] * base[:, ::-1] * (-1, 1)
    feet = anchors[first, :2] + along[:, None] * base
    flat = np.vstack((feet + across, feet - across))
    points = np.hstack((flat, np.tile(here[2:], (len(flat), 1))))
    return np.vstack((points, mirrored(np.vstack((points, here)), anchors))) if any_height else points


def _reseat(network: Network, layout: Layout) -> Layout:
    """Move each beacon that has a bad link to its best place, until none has a better one."""
    ends, shares = np.r_[network.sources, network.targets], np.tile(network.shares, 2)
    for _ in range(6):
        doubted = np.tile(fit.clear_chances(network, layout) < 0.5, 2)
        bad, good = (np.bincount(ends, shares * links) for links in (doubted, ~doubted))
        layout, moved = replace(layout, positions=layout.positions.copy()), False
        for beacon in np.flatnonzero((bad > 0) & (good < _FIRMLY_HELD + 2 * bad)).tolist():
            points, costs = places(network, layout, beacon)
            if costs.min() < costs[0] - 0.5:
                layout.positions[beacon], moved = points[costs.argmin()], True
        if not moved:
            break
        layout = fit.refine(network, layout, tolerance=1e-3)
    return layout


def _starts(network: Network, random: np.random.Generator) -> Iterator[Layout]:
    count, dimensions = network.known.shape
    heights = network.known[:, 2:]
    free_height = np.isnan(heights).any()
    if dimensions == 3:
        heights = np.where(np.isnan(heights), np.nanmean(heights), heights)
    for attempt in range(max(1, _EFFORT // count)):
        # Leaving out links at random gives some starts that a wrong link has not bent.
        part = network.with_links(random.random(len(network.ranges)) >= (0.2 if attempt else 0.0))
        distances = _distances(part, 2 * float(network.ranges.max()))
        # In the plane of its neighbours a height has no slope, so each start leaves that plane.
        guess = heights + np.isnan(network.known[:, 2:]) * random.normal(0, 0.5, heights.shape)
        rises = (heights - heights.T) ** 2 if dimensions == 3 else 0.0
        start = np.hstack((classical_mds(np.sqrt(np.maximum(distances**2 - rises, 0.0)), 2), guess))
        yield Layout.at(start, network.noise)
        if free_height:
            yield Layout.at(_levelled(classical_mds(distances, 3), start, network.known[:, 2]), network.noise)
        if attempt % 3 == 0:
            yield _grown(network, guess, random)


def _distances(network: Network, unreachable: float) -> Floats:
    """All distances (n, n): as known, as measured, or else along the shortest path."""
    distances = np.full((len(network.ids),) * 2, np.nan)
    distances[network.sources, network.targets] = network.ranges
    distances = np.fmin(distances, distances.T)
    known = np.nan_to_num(network.known[network.pinned])[:, :2]
    between = np.ix_(network.pinned, network.pinned)
    distances[between] = np.fmax(distances[between], np.linalg.norm(known[:, None] - known, axis=2))
    return np.nan_to_num(complete(distances), posinf=unreachable)


def _levelled(points: Floats, rough: Floats, heights: Floats) -> Floats:
    """The points (n, 3), turned from near `rough` until they come closest to the known heights."""
    known = ~np.isnan(heights)
    for _ in range(30):
        rough = register(points, rough, np.where(known, 1.0, 0.01))(points)
        rough[known, 2] = heights[known]
    return rough


def _grown(network: Network, heights: Floats, random: np.random.Generator) -> Layout:
    """Beacons placed one by one, the best linked first. Unlike MDS, this follows corridors and goes round corners."""
    count = len(network.ids)
    known = np.hstack((np.full((count, 2), np.nan), network.known[:, 2:]))
    network = replace(network, known=known)
    layout = Layout.at(np.hstack((random.normal(0, 1, (count, 2)), heights)), network.noise)
    placed, support, next_fit = np.zeros(count, bool), random.random(count) * 0.1, 5
    for number in range(1, count + 1):
        beacon = int(np.where(placed, -1, support).argmax())
        links, others = network.neighbours[beacon]
        near = np.unique(others[placed[others]])
        if len(near) == 1:
            reach = network.ranges[links[others == near[0]]].min()
            layout.positions[beacon, :2] = layout.positions[near[0], :2] + (reach, 0)
        elif len(near):
            points, costs = places(network, layout, beacon, placed)
            layout.positions[beacon] = points[costs.argmin()]
        placed[beacon] = True
        np.add.at(support, others, network.shares[links])
        if number >= next_fit and len(near):
            inside = network.with_links(placed[network.sources] & placed[network.targets])
            layout, next_fit = fit.refine(inside, layout, steps=6, tolerance=1e-3), number + max(2, number // 4)
    return layout
