"""Keeps nodes where ranges cannot: within their height limits, on one side of level beacons, and in a steady frame."""

import numpy as np

from mdskf_ros.core.arrays import Indices
from mdskf_ros.core.methods.mdskf.anchoring import Anchoring, to_image
from mdskf_ros.core.methods.mdskf.filter import Filter
from mdskf_ros.core.methods.mdskf.network import components

LIMIT_DEVIATION = 0.02  # m
LEASH = 0.15  # Of the mean distance: a node with no unique position is held to about this.
LEASH_SPEED = 3.0  # Times its usual speed.


def keep_heights(filter: Filter) -> None:
    state, knowledge = filter.state, filter.knowledge
    low, high = knowledge.limits[:, state.beacon_count :] * state.scale
    heights = state.positions[-1]
    np.copyto(heights, low, where=low == high)
    allowed = np.minimum(np.maximum(heights, low), high)
    if len(nodes := np.flatnonzero(allowed != heights)):
        filter.covariance.pin(0, 2, nodes, allowed[nodes], np.full(len(nodes), LIMIT_DEVIATION**2))


def keep_side(filter: Filter, anchoring: Anchoring, pairs: Indices, side: float) -> None:
    """Mirror each linked group of nodes that has crossed its level beacons. The ranges fit either side alike."""
    state = filter.state
    jumps = to_image(anchoring.mirrors, state.points())
    rises = jumps[2] * side
    if not (rises > 0).any():
        return
    groups = components(pairs, ~anchoring.upright)
    slots = np.flatnonzero((np.bincount(groups, rises)[groups] > 0) & ~anchoring.upright)
    nodes = slots - state.beacon_count
    state.positions[:, nodes] += jumps[:, slots]
    state.velocities[2, nodes] *= -1
    filter.covariance.flip(nodes)


def keep_steady(filter: Filter, loose: Indices) -> None:
    """Stop the frame of nodes that no beacon holds from drifting off, and their covariance from growing for ever."""
    state, covariance = filter.state, filter.covariance
    leash = (LEASH * filter.noise.mean_distance) ** 2 + filter.noise.typical**2
    for axis, variances in enumerate(covariance.variances()[0][:, loose]):
        if len(nodes := loose[variances > leash]):
            speeds = LEASH_SPEED * filter.motion.speeds[axis, nodes] + 0.01
            covariance.pin(1, axis, nodes, np.zeros(len(nodes)), speeds**2)
            covariance.pin(0, axis, nodes, state.positions[axis, nodes], np.full(len(nodes), 4 * leash))
