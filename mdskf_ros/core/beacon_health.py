"""What any method's estimate shows of the beacons: how well each fits, and which are not heard."""

import re
from collections.abc import Sequence

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.report import Finding
from mdskf_ros.core.roster import Roster

_SILENCE = 10.0  # Seconds without a range, while the others are heard, after which a beacon is missed.
_FIRST_ROUND = 2.0
_SAME_PLACE = 0.5
_FEW, _HEARD_SHARE = 2, 0.9
_MOST_NAMED = 20


def beacon_residuals(roster: Roster, points: Floats, since: float) -> dict[str, float]:
    """The median of range minus distance over each beacon's links. `points` is a place for each slot, or NaN."""
    rows = np.flatnonzero((roster.pairs[0] < roster.beacon_count) & (roster.pair_time >= since))
    ends = roster.pairs[:, rows]
    residuals = np.tile(roster.pair_range[rows] - np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1), 2)
    wanted = (ends.ravel() < roster.beacon_count) & ~np.isnan(residuals)
    beacons, residuals = ends.ravel()[wanted], residuals[wanted]
    ranked = residuals[np.lexsort((residuals, beacons))]
    slots, counts = np.unique(beacons, return_counts=True)
    starts = counts.cumsum() - counts
    medians = (ranked[starts + (counts - 1) // 2] + ranked[starts + counts // 2]) / 2
    return {roster.ids[slot]: median for slot, median in zip(slots.tolist(), medians.tolist(), strict=True)}


def doubled_beacons(ids: Sequence[str], places: Floats) -> list[Finding]:
    """Beacons given the very same place, as when a line is copied and only its id is changed."""
    order = np.lexsort(places.T)
    twins = np.flatnonzero((places[order[1:]] == places[order[:-1]]).all(axis=1))[:_MOST_NAMED]
    pairs = [(ids[order[twin]], ids[order[twin + 1]]) for twin in twins]
    message = "beacons '{}' and '{}' are given the same place: check the beacons file"
    return [Finding("same_place", pair, message.format(*pair)) for pair in pairs]


def missing_beacons(roster: Roster, points: Floats, now: float, age: float) -> list[Finding]:
    """Beacons that are heard under another name, or not at all though they should be, `age` seconds into the run."""
    last_ranged = roster.last_ranged[: roster.beacon_count]
    never = last_ranged == -np.inf
    silent = np.where(never, age > _SILENCE, last_ranged < now - _SILENCE)
    if not roster.sorted_ids or not (never | silent).any():
        return []
    aliases = _aliases(roster, points, never, by_place=age > _SILENCE)
    findings = [
        Finding(
            "misspelled_beacon",
            (roster.ids[slot], alias),
            f"beacon '{roster.ids[slot]}' is never heard, but '{alias}' is: if they are one radio, spell them alike",
        )
        for slot, alias in aliases.items()
    ]
    if never.all() and not aliases and age > _FIRST_ROUND:
        names = tuple(roster.ids[: roster.beacon_count][:_MOST_NAMED])
        beacons, heard = ", ".join(names[:3]), ", ".join(roster.sorted_ids[:3])
        message = f"no beacon is heard: the beacons have ids such as {beacons}, and the ranges such as {heard}"
        return [Finding("no_beacon_heard", names, message)]
    silent[list(aliases)] = False
    for slot in _missed(roster, points, silent, now):
        name = roster.ids[slot]
        if never[slot]:
            message = f"beacon '{name}' is never heard: check that it is on, and how its id is spelled"
        else:
            message = f"beacon '{name}' has been silent for {now - last_ranged[slot]:.0f} s: is it on, and in reach?"
        findings.append(Finding("silent_beacon", (name,), message))
    return findings


def _missed(roster: Roster, points: Floats, silent: Mask, now: float) -> list[int]:
    """The silent beacons within reach of a node, if nodes do hear nearly all the others in their reach."""
    count, (lower, upper) = roster.beacon_count, roster.pairs
    live = (roster.pair_time >= roster.last_ranged[upper] - _FIRST_ROUND) & (roster.pair_time >= now - _SILENCE)
    rows = np.flatnonzero((lower < count) & (upper >= count) & live)
    nodes = count + np.flatnonzero(roster.last_ranged[count:] >= now - _FIRST_ROUND)
    if not len(rows) or not len(nodes):
        return []
    nodes, ranges = nodes[:: len(nodes) * count // 100_000 + 1], roster.pair_range[rows]
    heard = np.bincount(upper[rows], minlength=len(points))[nodes]
    distances = np.linalg.norm(points[nodes, None] - points[:count], axis=2)
    # Where the nodes hear every beacon that is heard at all, the radios' reach may be well beyond their ranges.
    if np.median(heard) == np.count_nonzero(~silent) and np.count_nonzero(silent) <= min(_FEW, count / 2):
        return np.flatnonzero(silent & ~(distances > 2 * ranges.max()).all(axis=0)).tolist()
    near = distances < np.percentile(ranges, 75)
    expected = (near & ~silent).sum(axis=1)
    # Radios that hear only now and then, such as cameras, miss many of the beacons near them.
    steady = np.minimum(heard, expected).sum() >= _HEARD_SHARE * expected.sum() and silent.sum() <= max(count / 5, _FEW)
    return np.flatnonzero(silent & near.any(axis=0))[:_MOST_NAMED].tolist() if steady else []


def _aliases(roster: Roster, points: Floats, never: Mask, by_place: bool) -> dict[int, str]:
    """For each beacon never heard, a node with nearly its id, or else one that stands in its place."""
    count, aliases = roster.beacon_count, {}
    spellings = {_plain(name): name for name in roster.sorted_ids} if never.any() else {}
    for slot in np.flatnonzero(never)[:_MOST_NAMED].tolist():
        if alias := spellings.get(_plain(roster.ids[slot])):
            aliases[slot] = alias
        elif by_place:
            there = np.flatnonzero(np.linalg.norm(points[count:, :2] - points[slot, :2], axis=1) < _SAME_PLACE)
            if len(there) == 1:
                aliases[slot] = roster.ids[count + there[0]]
    return aliases


def _plain(name: str) -> str:
    """An id without its case, punctuation, 0x or leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\w)", "", re.sub(r"^\s*0x|[\W_]", "", name.casefold())) or name
