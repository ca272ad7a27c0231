"""Positions from ranges alone, with no starting point: classical MDS for a group, closed form for single nodes."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.mds import classical_mds, complete, register
from mdskf_ros.core.methods.mdskf.network import Network
from mdskf_ros.core.methods.mdskf.stacks import apply, dot, outer_totals, totals

ALL_PAIRS_UP_TO, LANDMARKS = 200, 40


def trilaterate(network: Network, free: Mask, weights: Floats) -> list[Floats]:
    """Each free point from its neighbours as they stand: on one side of their best plane, and on the other."""
    nodes, others = np.where(free[network.pairs[0]], network.pairs, network.pairs[::-1])
    weights = weights / np.bincount(nodes, weights, network.size)[nodes]
    centres = totals(nodes, network.points[:, others] * weights, network.size)
    arms = network.points[:, others] - centres[:, nodes]
    excess = (network.ranges**2 - dot(arms, arms)) * weights
    spreads, axes = np.linalg.eigh(outer_totals(nodes, arms, weights, network.size).T)
    axes = axes.transpose(1, 2, 0)
    coordinates = apply(axes.swapaxes(0, 1), totals(nodes, -0.5 * arms * excess, network.size))
    coordinates /= spreads.T + 1e-4 * spreads[:, -1] + 1e-9
    coordinates[0] = 0.0
    heights = np.sqrt(np.maximum(np.bincount(nodes, excess, network.size) - dot(coordinates, coordinates), 1e-2))
    feet = centres + apply(axes, coordinates)
    return [np.where(free, feet + side * heights * axes[:, 0], network.points) for side in (1, -1)]


def map_group(network: Network, free: Mask, rough: Floats, trust: Floats) -> list[Floats]:
    """A connected group's MDS map, registered on its fixed points, and the mirror image in their best plane.

    Where the fixed points leave a choice, `rough` positions (d, n) with a small `trust` (n,) make it.
    """
    shape = _shape(network, free)
    fixed = network.points[:, ~free].T
    targets, weights = np.where(free, rough, network.points).T, np.where(free, trust + 1e-12, 1.0)
    placed = register(shape, targets, weights)(shape)
    mirrored = placed
    if len(fixed):
        centre = fixed.mean(axis=0)
        normal = np.linalg.eigh((fixed - centre).T @ (fixed - centre))[1][:, 0]
        mirrored = placed - 2 * np.outer((placed - centre) @ normal, normal)
    return [np.where(free, each.T, network.points) for each in (placed, mirrored)]


def _shape(network: Network, free: Mask) -> Floats:
    d, size = network.points.shape
    ranges = np.maximum(network.ranges, 1e-6)
    if size > ALL_PAIRS_UP_TO:
        return _landmark_mds(network, ranges, free)
    distances = np.full((size, size), np.nan)
    distances[tuple(network.pairs)] = distances[tuple(network.pairs[::-1])] = ranges
    fixed = network.points[:, ~free]
    distances[np.ix_(~free, ~free)] = np.linalg.norm(fixed[:, None] - fixed[:, :, None], axis=0)
    distances = complete(distances)
    # A range far longer than a way round through another node is wild.
    detours = np.array([(row + distances).min(axis=1) for row in distances])
    return classical_mds(np.minimum(distances, 1.5 * detours), d)


def _landmark_mds(network: Network, ranges: Floats, free: Mask) -> Floats:
    """De Silva and Tenenbaum's method: map a few far-flung points, and place the rest by their paths to those."""
    from scipy.sparse import csgraph, csr_matrix

    both_ways = tuple(np.hstack((network.pairs, network.pairs[::-1])))
    graph = csr_matrix((np.tile(ranges, 2), both_ways), shape=(network.size,) * 2)
    landmarks = [free.argmax()]
    paths = [csgraph.dijkstra(graph, indices=landmarks[0])]
    nearest = paths[0]
    for _ in range(LANDMARKS - 1):
        landmarks.append(nearest.argmax())
        paths.append(csgraph.dijkstra(graph, indices=landmarks[-1]))
        nearest = np.minimum(nearest, paths[-1])
    squares = np.array(paths) ** 2
    corners = classical_mds(np.sqrt(squares[:, landmarks]), len(network.points))
    return -0.5 * (squares.T - squares[:, landmarks].mean(axis=1)) @ np.linalg.pinv(corners, 1e-6).T
