"""Refuses a survey whose frame is not settled, or whose known positions contradict the ranges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.errors import unknown_name
from mdskf_ros.offline.survey import fit
from mdskf_ros.offline.survey.fit import Layout
from mdskf_ros.offline.survey.frame import Triple, leftness, pins_handedness
from mdskf_ros.offline.survey.network import Network
from mdskf_ros.offline.survey.search import search
from mdskf_ros.offline.survey.uncertainty import covariances, unfixed

MIRROR_ADVICE = "ranges cannot tell a site from its mirror image: give --counterclockwise A,B,C"

_CONTRADICTION = 10.0  # Of cost, which the known positions may add before the ranges are said to contradict them.


def known_coordinates(ids: Sequence[str], known: Mapping[str, Sequence[float]]) -> Floats:
    """What is known (n, d), with NaN for the rest."""
    dimensions = getattr(known, "dimensions", None) or next(map(len, known.values()), 2)
    for name, point in known.items():
        if len(point) != dimensions:
            raise InputError(f"beacon '{name}' has {len(point)} coordinates in a {dimensions}D site")
        if np.isnan(point[0]) != np.isnan(point[1]):
            raise InputError(f"beacon '{name}' has only one of x and y: give both or neither")
    return np.array([known.get(name, [np.nan] * dimensions) for name in ids], float).reshape(-1, dimensions)


def check_frame(network: Network, known: Mapping[str, Sequence[float]], counterclockwise: Sequence[str]) -> None:
    """Raise unless what is known settles which way round the site is and, in 3D, which way is up."""
    if counterclockwise and not len(counterclockwise) == len(set(counterclockwise)) == 3:
        raise InputError(f"--counterclockwise takes three different ids, as in A,B,C, not {','.join(counterclockwise)}")
    for name in counterclockwise:
        if name not in network.ids:
            raise unknown_beacon(name, network.ids)
    lacks_heights = network.known.shape[1] == 3 and np.count_nonzero(~np.isnan(network.known[:, 2])) < 3
    # A known position that no range reaches cannot set the frame, so two others must.
    stray = network.pinned.sum() < min(2, sum(not np.isnan(point[0]) for point in known.values()))
    if not lacks_heights and not stray and (counterclockwise or pins_handedness(network)):
        return
    for name in known:
        if name not in network.ids:
            raise unknown_beacon(name, network.ids)
    if lacks_heights:
        raise InputError("a z column needs the heights of three beacons or more, to tell which way is up")
    if network.pinned.sum() >= 3:
        raise InputError(f"the known beacons lie in one line, and {MIRROR_ADVICE}")
    raise InputError(f"{MIRROR_ADVICE}, or --beacons with three known positions")


def check_what_is_left(
    whole: Network, network: Network, counterclockwise: Sequence[str], left_out: Mapping[str, str]
) -> None:
    """Raise if the beacons that are left out of the `whole` network take the frame with them."""
    for name in counterclockwise:
        if name in left_out:
            raise InputError(f"{name} {left_out[name]}; name another beacon in --counterclockwise")
    if not len(network.ranges):
        causes = [f": {name} {why}" for name, why in left_out.items()]
        raise InputError(f"no link between standing beacons is left to survey{''.join(causes[:1])}")
    if network.pinned.sum() < (2 if counterclockwise else 3):
        for name in filter(left_out.get, compress(whole.ids, whole.pinned)):
            raise InputError(f"{name} {left_out[name]}, so its known position cannot set the frame")
    check_frame(network, {}, counterclockwise)


def turn(network: Network, counterclockwise: Sequence[str]) -> Triple | None:
    if not counterclockwise:
        return None
    first, second, third = map(network.ids.index, counterclockwise)
    return first, second, third


def base(network: Network, counterclockwise: Sequence[str]) -> Indices:
    """Three beacons that are fixed to each other and to the frame."""
    pinned = np.flatnonzero(network.pinned)
    if len(pinned) >= 3:
        return pinned[:3]
    corners = np.array(turn(network, counterclockwise))
    loose = unfixed(network, corners)
    pairs = set(zip(network.sources.tolist(), network.targets.tolist(), strict=True))
    pairs |= {(a, b) for a in pinned for b in pinned}
    # Only a triangle of links is rigid with no fourth beacon.
    linked = all((a, b) in pairs or (b, a) in pairs for a, b in zip(corners, np.roll(corners, 1), strict=True))
    if loose.sum() == len(loose) - 3 and not linked:
        names = ", ".join(counterclockwise)
        raise InputError(f"too few links fix {names} to each other: name three beacons that all range each other")
    for beacon in pinned[loose[pinned]]:
        raise InputError(f"too few links fix the known beacon {network.ids[beacon]} to {', '.join(counterclockwise)}")
    return corners


def check_turn(network: Network, layout: Layout, corners: Triple | None) -> None:
    """Raise if the three beacons do not plainly run counterclockwise."""
    if corners is None:
        return
    names, height = [network.ids[corner] for corner in corners], leftness(layout.positions, corners)
    if pins_handedness(network):
        if height < -5 * layout.noise:
            raise mirrored_error(names)
    elif height < 5 * layout.link_error:
        raise InputError(f"{', '.join(names)} lie nearly in one line: name three beacons that make a wide triangle")


def check_known_positions(network: Network, layout: Layout) -> None:
    """Raise if the ranges alone put two known beacons plainly nearer or farther apart than they are said to be."""
    pinned = np.flatnonzero(network.pinned)
    if len(pinned) < 2:
        return
    released = replace(network, known=np.hstack((np.full((len(network.ids), 2), np.nan), network.known[:, 2:])))
    free, _ = search(released, None)
    allowed = _CONTRADICTION + 2 * len(pinned)
    if fit.cost(network, fit.refine(network, replace(layout, noise=free.noise))) < fit.cost(released, free) + allowed:
        return
    said, found = (np.linalg.norm(p[pinned, None] - p[pinned], axis=2) for p in (layout.positions, free.positions))
    variances = np.trace(covariances(released, free)[0], axis1=1, axis2=2)[pinned]
    scores = np.abs(said - found) / (np.sqrt(variances[:, None] + variances) + free.noise)
    a = int(scores.sum(axis=1).argmax())
    b = int(scores[a].argmax())
    if scores[a, b] > 3:
        raise InputError(
            f"the known positions put {network.ids[pinned[a]]} {said[a, b]:.2f} m from {network.ids[pinned[b]]}, "
            f"but the ranges say {found[a, b]:.2f} m: check both positions, and that all is in metres. "
            "If they are only rough, add --align"
        )


def mirrored_error(names: Sequence[str]) -> InputError:
    return InputError(f"by the known positions, {', '.join(names)} run clockwise: one of the two is mirrored")


def unknown_beacon(name: str, ids: Sequence[str]) -> InputError:
    alike = [other for other in ids if other.casefold() == name.casefold()]
    if alike:
        return InputError(f"unknown beacon '{name}': did you mean '{alike[0]}'?")
    if len(ids) > 20:
        return InputError(f"unknown beacon '{name}': the ranges have ids such as {', '.join(ids[:5])}")
    return unknown_name("beacon", name, ids)
