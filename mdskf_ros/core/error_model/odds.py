"""The odds that a link is blocked, from its range and signal strength."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model.curve import curve
from mdskf_ros.core.errors import InputError, unknown_name

SIGNALS = ("rss", "first_path")
_SUREST = 5.0  # Log odds. No signal rules a class out.


class NlosOdds:
    """Each of `rules` maps "range", and any of `SIGNALS`, to rows of (value, log odds); the log odds add up.

    A link takes the last rule whose signals it has, so the first rule has "range" alone.
    """

    def __init__(self, rules: Sequence[Mapping[str, Any]]) -> None:
        if not isinstance(rules, list | tuple) or not all(isinstance(rule, Mapping) and rule for rule in rules):
            raise InputError("nlos_odds must be a list of rules, each with a table for range, rss or first_path")
        for name in (name for rule in rules for name in rule):
            if name not in ("range", *SIGNALS):
                raise unknown_name("signal", name, ("range", *SIGNALS))
        if not rules or set(rules[0]) != {"range"}:
            raise InputError("the first rule of nlos_odds must have a table for range alone")
        self.rules = [{name: curve(f"the odds by {name}", rows) for name, rows in rule.items()} for rule in rules]

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(name for name in SIGNALS if any(name in rule for rule in self.rules))

    def probability(self, ranges: Floats, rss: Floats | None = None, first_path: Floats | None = None) -> Floats:
        values: dict[str, Any] = {"range": ranges, "rss": rss, "first_path": first_path}
        odds = None
        for rule in reversed(self.rules):
            if all(values[name] is not None for name in rule):
                ruled = np.add.reduce([np.interp(values[name], *table) for name, table in rule.items()])
                odds = ruled if odds is None else np.where(np.isnan(odds), ruled, odds)
                if not np.isnan(odds).any():
                    break
        assert odds is not None
        return 1 / (1 + np.exp(-odds.clip(-_SUREST, _SUREST)))
