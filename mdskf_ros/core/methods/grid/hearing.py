"""Each link's newest range as the error model sees it, and the model itself if the site has none."""

import math

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask
from mdskf_ros.core.error_model import ErrorModel, builtin_model
from mdskf_ros.core.error_model.builtin import NOISE
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.node_by_node import padded
from mdskf_ros.core.roster import Roster

_FIELDS = ("time", "range", "prior", "blocked", "rate", "gap", "past_time", "past_range", "drift")
_UNHEARD = np.array((-np.inf, *[np.nan] * (len(_FIELDS) - 1)), [(name, float) for name in _FIELDS])
_DRIFT_MEMORY = 0.5
_JITTERS_NEEDED = 30
_ERROR_PER_JITTER = 3.0  # Most of a radio's error lasts, and so does not show from one range to the next.


class Hearing:
    """`newest` has an entry for each row of the roster: its `time`, corrected `range` and P(NLOS), as the `prior`
    from its signals and as `blocked` once the position is known. `drift` is how fast the range is changing.
    """

    def __init__(self, roster: Roster, model: ErrorModel | None) -> None:
        self.model = model or builtin_model()
        self._roster, self._newest = roster, np.full(0, _UNHEARD)
        self._noise = None if model else NOISE
        self._jitters: list[float] = []

    @property
    def newest(self) -> np.ndarray:
        self._newest = padded(self._newest, len(self._roster.pair_time), _UNHEARD)
        return self._newest

    def keep(self, rows: Mask) -> None:
        self._newest = padded(self._newest, len(rows), _UNHEARD)[rows]

    def hear(self, links: Links) -> tuple[np.ndarray, Floats]:
        """These links' entries, and how much of an independent range each is worth."""
        model, ids, last = self.model, self._roster.ids, self.newest[links.rows]
        delays: Floats | float = 0.0
        if model.delays:
            delays = sum(model.delays_of([ids[k] for k in ends.tolist()]) for ends in (links.sources, links.targets))
        fresh = np.full(len(links.rows), _UNHEARD)
        fresh["time"] = links.time if links.ages is None else links.time - links.ages
        fresh["range"] = model.correct(links.distances, delays)
        fresh["prior"] = model.nlos_prior(fresh["range"], links.rss, links.first_path)
        gaps = fresh["time"] - last["time"]
        _follow_drift(fresh, last, gaps)
        if self._noise is not None:
            fresh["gap"] = np.where(gaps > 1e-3, gaps, np.nan)
            fresh["rate"] = (fresh["range"] - last["range"]) / fresh["gap"]
            self._follow_jitter(fresh, last, self._noise)
        order = np.lexsort((fresh["range"], gaps))
        order = order[gaps[order] >= 0]
        self._newest[links.rows[order]] = fresh[order]
        return fresh, model.novelty(gaps)

    def _follow_jitter(self, fresh: np.ndarray, last: np.ndarray, noise: float) -> None:
        """Widen the built-in model for a noisy radio, whose ranges stray from the line of the two before them."""
        new, old = 1 / fresh["gap"], 1 / last["gap"]
        jitters = np.abs(fresh["rate"] - last["rate"]) / np.sqrt(new**2 + old**2 + (new + old) ** 2)
        self._jitters += jitters[jitters > 0].tolist()
        if len(self._jitters) >= _JITTERS_NEEDED:
            wanted = max(_ERROR_PER_JITTER * 1.48 * float(np.median(self._jitters)), NOISE)
            self._jitters.clear()
            if abs(math.log(wanted / noise)) > 0.4 or NOISE == wanted < noise:
                self._noise = max(float(f"{math.sqrt(wanted * noise) * 0.95:.2g}"), NOISE)
                self.model = builtin_model(self._noise)


def _follow_drift(fresh: np.ndarray, last: np.ndarray, gaps: Floats) -> None:
    """Compare each range with a running mean of those before, which jitter disturbs less than it does the last one."""
    kept, known = np.exp(-np.maximum(gaps, 0) / _DRIFT_MEMORY), np.isfinite(gaps)
    ahead, change = fresh["time"] - last["past_time"], fresh["range"] - last["past_range"]
    fresh["drift"] = change / np.maximum(ahead, 1e-3)
    fresh["past_time"] = fresh["time"] - np.where(known, kept * ahead, 0)
    fresh["past_range"] = fresh["range"] - np.where(known, kept * change, 0)
