"""Keeps nodes where ranges cannot: within their height limits, on one side of level beacons, and in a steady frame."""

from itertools import combinations

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.methods.mdskf.anchoring import Anchoring, to_image
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.network import components
from mdskf_ros.core.methods.mdskf.stacks import apply, diagonal, dot, inverse, totals

LIMIT_DEVIATION = 0.02  # m
LEASH, HEIGHT_LEASH = 0.5, 0.15  # Of the mean distance.
BRAKE = 1.2  # Times its usual speed: how fast a node is likely to move in a direction that no range shows.
STANDING = 0.1  # m/s


def keep_heights(filter: Filter) -> None:
    state, knowledge = filter.state, filter.knowledge
    low, high = knowledge.limits[:, state.beacon_count :] * state.scale
    heights = state.positions[-1]
    np.copyto(heights, low, where=low == high)
    allowed = np.minimum(np.maximum(heights, low), high)
    if len(nodes := np.flatnonzero(allowed != heights)):
        filter.covariance.pin(0, 2, nodes, allowed[nodes], LIMIT_DEVIATION**2)


def keep_side(filter: Filter, anchoring: Anchoring, pairs: Indices, side: float) -> None:
    """Mirror each linked group of nodes that has crossed its level beacons. The ranges fit either side alike."""
    state = filter.state
    jumps = to_image(anchoring.mirrors, state.points())
    rises = jumps[2] * side * ~anchoring.upright
    if not (rises > 0).any():
        return
    groups = components(pairs, ~anchoring.upright)
    slots = np.flatnonzero((np.bincount(groups, rises)[groups] > 0) & ~anchoring.upright)
    nodes = slots - state.beacon_count
    state.positions[:, nodes] += jumps[:, slots]
    state.velocities[2, nodes] *= -1
    filter.covariance.flip(nodes)


def stop_drift(filter: Filter, loose: Mask, arrows: Indices) -> None:
    """Take away any motion of a group of `loose` slots as one body, which no range shows.

    The slots that it is tied to count as standing, and of its own members the slowest count the most.
    """
    state = filter.state
    members, (anchors, held) = np.flatnonzero(loose), arrows[:, ~loose[arrows[0]] & loose[arrows[1]]]
    _, groups = np.unique(components(arrows, loose)[np.concatenate((members, held))], return_inverse=True)
    nodes, count = members - state.beacon_count, groups.max() + 1
    velocities = np.hstack((state.velocities[:, nodes], np.zeros((state.dimensions, len(held)))))
    weights = np.concatenate((1 / (dot(velocities, velocities)[: len(nodes)] + STANDING**2), np.full(len(held), 1e6)))
    arms = state.points()[:, np.concatenate((members, anchors))]
    arms -= (totals(groups, arms * weights, count) / np.bincount(groups, weights))[:, groups]
    modes = _rigid_motions(arms)
    normal = totals(groups, np.einsum("idn,jdn->ijn", modes * weights, modes), count)
    diagonal(normal)[:] += 1e-3
    amounts = apply(inverse(normal), totals(groups, apply(modes, velocities * weights), count))
    state.velocities[:, nodes] -= apply(modes.swapaxes(0, 1), amounts[:, groups])[:, : len(nodes)]
    for axis, speeds in enumerate(filter.motion.speeds[:, nodes]):
        filter.covariance.pin(1, axis, nodes, 0.0, (BRAKE * speeds + 0.01) ** 2)


def _rigid_motions(arms: Floats) -> Floats:
    """The velocities (motions, d, n) of points (d, n) under each unit shift and turn."""
    axes = np.eye(len(arms))[:, :, None]
    turns = [axes[a] * arms[b] - axes[b] * arms[a] for a, b in combinations(range(len(arms)), 2)]
    return np.array([*(axes + 0 * arms), *turns])


def keep_leashed(filter: Filter, loose: Mask, heard: Mask) -> None:
    """Stop a covariance from growing for ever where no range shows: any axis of `loose` nodes, and any height."""
    state, covariance = filter.state, filter.covariance
    reach, variances = filter.errors.distances.mean(), covariance.variances()[0]
    for axis, (share, slots) in enumerate([(LEASH, loose), (LEASH, loose), (HEIGHT_LEASH, heard)][: state.dimensions]):
        leash = (share * reach) ** 2 + filter.noise.typical**2
        if len(nodes := np.flatnonzero((variances[axis] > leash) & slots[state.beacon_count :])):
            covariance.pin(0, axis, nodes, state.positions[axis, nodes], 4 * leash)
