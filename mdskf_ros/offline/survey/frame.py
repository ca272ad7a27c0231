"""Puts a layout in the user's frame, the right way round."""

from __future__ import annotations

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.mds import register
from mdskf_ros.offline.survey.network import Network

Triple = tuple[int, int, int]


def orient(network: Network, positions: Floats, turn: Triple | None) -> Floats:
    """The positions, moved in x and y onto the known ones, with every known coordinate put in.

    Where those leave a choice, the beacons of `turn` run counterclockwise, the x axis runs from the first towards the
    second, and the first is the origin.
    """
    flat, pinned = positions[:, :2], np.flatnonzero(network.pinned)
    known = network.known[pinned, :2]
    if len(pinned) >= 2:
        flat = register(flat[pinned], known)(flat)
        if turn and leftness(flat, turn) < 0 and not pins_handedness(network):
            flat = mirrored(flat, known)
    elif turn:
        along = flat[turn[1]] - flat[turn[0]]
        along /= max(float(np.linalg.norm(along)), 1e-9)
        across = np.array([-along[1], along[0]]) * (1 if leftness(flat, turn) >= 0 else -1)
        flat = flat @ np.column_stack((along, across))
        flat += known[0] - flat[pinned[0]] if len(pinned) else -flat[turn[0]]
    return np.where(np.isnan(network.known), np.hstack((flat, positions[:, 2:])), network.known)


def pins_handedness(network: Network) -> bool:
    """Whether the known positions are far enough from one line to tell the site from its mirror image."""
    known = network.known[network.pinned, :2]
    return len(known) >= 3 and float(np.linalg.norm(mirrored(known, known) - known)) > 10 * network.noise


def leftness(positions: Floats, turn: Triple) -> float:
    """The least height of the triangle, seen from above: positive if it runs counterclockwise."""
    corners = positions[list(turn), :2]
    sides = np.roll(corners, -1, axis=0) - corners
    return float(np.linalg.det(sides[:2]) / max(np.linalg.norm(sides, axis=1).max(), 1e-9))


def mirrored(points: Floats, mirror: Floats) -> Floats:
    """The points (n, d), reflected in the line or plane that comes closest to the points `mirror`."""
    centre = mirror.mean(axis=0)
    normal = np.linalg.eigh((mirror - centre).T @ (mirror - centre))[1][:, 0]
    return points - 2 * np.outer((points - centre) @ normal, normal)
