"""The survey, step by step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdskf_ros.core import InputError
from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.offline.range_table import RangeTable
from mdskf_ros.offline.survey import checks, fit
from mdskf_ros.offline.survey.fit import Layout
from mdskf_ros.offline.survey.network import Network, summarise
from mdskf_ros.offline.survey.result import Survey, SurveyedLink
from mdskf_ros.offline.survey.search import search
from mdskf_ros.offline.survey.uncertainty import covariances, doubts, unfixed

_MOVED = "moved during the recording"
_UNFIXED = "has too few links to be fixed: it needs ranges to three fixed beacons"
_TWO_PLACES = "fits in two places: give its {} with --beacons, or range it from another side"
_MOST_DOUBT = 8.0  # Times the noise. A beacon with a likely second place beyond this is better left out.


def survey(
    ranges: RangeTable, known: Mapping[str, Sequence[float]] | None = None, counterclockwise: Sequence[str] = ()
) -> Survey:
    """The positions of the standing radios in `ranges`.

    `known` holds (x, y) or (x, y, z) by id, with NaN for what is not known; a z makes the site 3D. Unless it holds
    three positions, `counterclockwise` names three beacons that run that way round, seen from above.
    """
    known = known or {}
    ids = sorted(ranges.ids)
    numbers = np.argsort(np.argsort(np.array(ranges.ids, object)))
    given = checks.known_coordinates(ids, known)
    origin = np.nan_to_num(np.fmin.reduce(given, axis=0))
    network, moved = summarise(ids, numbers[ranges.sources], numbers[ranges.targets], ranges.distances, given - origin)
    checks.check_frame(network, known, counterclockwise)
    left_out: dict[str, str] = {}

    def without(network: Network, beacons: Mask, why: str) -> Network:
        left_out.update({name: why for name, out in zip(network.ids, beacons, strict=True) if out})
        rest = network.with_beacons(~beacons)
        checks.check_what_is_left(network, rest, counterclockwise, left_out)
        return rest

    network = without(network, moved, _MOVED)
    network = without(network, unfixed(network, checks.base(network, counterclockwise)), _UNFIXED)
    turn = checks.turn(network, counterclockwise)
    layout, rivals = search(network, turn)
    checks.check_known_positions(network, layout)
    checks.check_turn(network, layout, turn)

    steps = doubts(network, layout, rivals)
    spreads, offset_deviation = covariances(network, layout)
    reach = np.maximum(_MOST_DOUBT * layout.noise, 2 * np.sqrt(np.trace(spreads, axis1=1, axis2=2)))
    torn = np.linalg.norm(steps, axis=1) > reach
    why = _TWO_PLACES.format("height" if np.isnan(network.known[torn, 2:]).any() else "position")
    left_out.update({name: why for name, out in zip(network.ids, torn, strict=True) if out})
    spreads += steps[:, :, None] * steps[:, None]
    found = _result(network, layout, origin, spreads, offset_deviation)
    return _completed(found, known, left_out)


def _result(network: Network, layout: Layout, origin: Floats, spreads: Floats, offset_deviation: float) -> Survey:
    errors, chances = fit.residuals(network, layout), fit.clear_chances(network, layout)
    links: dict[tuple[int, int], SurveyedLink] = {}
    for row in np.argsort(chances, kind="stable").tolist():  # Of a pair's two directions, the clearer one stays.
        a, b = sorted((int(network.sources[row]), int(network.targets[row])))
        links[a, b] = SurveyedLink(network.ids[a], network.ids[b], float(errors[row]), bool(chances[row] < 0.1))
    spare = max(sum(not link.set_aside for link in links.values()) - fit.unknowns(network), 0)
    measured = spare > 0 and offset_deviation < 0.8 * fit.offset_prior(network)
    return Survey(
        ids=network.ids,
        positions=layout.positions + origin,
        covariances=spreads,
        given=~np.isnan(network.known),
        offset=float(layout.offset + 2 * layout.delays.mean()) if measured else None,
        offset_deviation=offset_deviation,
        noise=layout.link_error,
        spare_links=spare,
        links=tuple(links[pair] for pair in sorted(links)),
        left_out={},
        unheard=(),
    )


def _completed(found: Survey, known: Mapping[str, Sequence[float]], left_out: dict[str, str]) -> Survey:
    """The survey without the radios that are left out, and with every position that was given, exactly."""
    whole = [name for name, point in known.items() if not np.isnan(point).any()]
    ranged = {name for link in found.links for name in link[:2]}
    for name in known.keys() - whole - set(found.ids) - left_out.keys():
        left_out[name] = "is not in the ranges"
    left_out = {name: why for name, why in sorted(left_out.items()) if name not in whole}
    ids = sorted({*found.ids, *whole} - left_out.keys())
    if len(ids) < 3:
        name, why = next(iter(left_out.items()))
        raise InputError(f"the ranges fit more than one layout: {name} {why}")
    index = {name: row for row, name in enumerate(found.ids)}
    rows = [index.get(name, 0) for name in ids]
    points = np.array([known.get(name, found.positions[0] * np.nan) for name in ids], float)
    given = ~np.isnan(points)
    return replace(
        found,
        ids=tuple(ids),
        positions=np.where(given, points, found.positions[rows]),
        covariances=found.covariances[rows] * ~given[:, None] * ~given[:, :, None],
        given=given,
        left_out=left_out,
        unheard=tuple(name for name in ids if name not in ranged),
    )
