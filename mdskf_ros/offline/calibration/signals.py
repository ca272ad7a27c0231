"""Learns what range and signal strength say about NLOS, and drops a signal that says nothing."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from mdskf_ros.core.arrays import Floats, Indices

Rule = dict[str, Floats]

_CHOICES = (("rss",), ("first_path",), ("rss", "first_path"))
_BINS = 6
_FEWEST_RANGES = 20
_SLOPE_PENALTY = 0.3
_BEND_PENALTY = 3.0
_LEAST_GAIN = 0.005  # Of held-out log loss for each range.


def fit_rules(values: Mapping[str, Floats], blocked: Floats, weights: Floats, folds: Indices) -> list[Rule]:
    """The rules of `NlosOdds`. One is kept only if it predicts held-out `folds` better than the rule it overrides."""
    kept: list[tuple[str, ...]] = [("range",)]
    rules = [fit_rule({"range": values["range"]}, blocked, weights)]
    for signals in _CHOICES:
        names = ("range", *signals)
        rows = np.isfinite([values[name] for name in names]).all(axis=0)
        if np.count_nonzero(rows) < _FEWEST_RANGES:
            continue
        simpler = next(other for other in reversed(kept) if set(other) < set(names))
        new, old = ({name: values[name][rows] for name in choice} for choice in (names, simpler))
        data = blocked[rows], weights[rows]
        if _held_out_loss(new, *data, folds[rows]) < _held_out_loss(old, *data, folds[rows]) - _LEAST_GAIN:
            kept.append(names)
            rules.append(fit_rule(new, *data))
    return rules


def fit_rule(values: Mapping[str, Floats], blocked: Floats, weights: Floats) -> Rule:
    """Log odds at the edges of each value's bins, by a logistic regression that prefers them on a straight line."""
    edges = {name: _edges(column) for name, column in values.items()}
    design, penalty = _basis(values, edges)
    terms = _regress(design, penalty, blocked, weights)
    odds = np.split(terms[1:], np.cumsum([len(knots) for knots in edges.values()])[:-1])
    odds[0] = odds[0] + terms[0]
    return {name: np.c_[knots, column] for (name, knots), column in zip(edges.items(), odds, strict=True)}


def _held_out_loss(values: Mapping[str, Floats], blocked: Floats, weights: Floats, folds: Indices) -> float:
    design, penalty = _basis(values, {name: _edges(column) for name, column in values.items()})
    odds = np.zeros(len(blocked))
    for fold in np.unique(folds):
        held = folds == fold
        odds[held] = design[held] @ _regress(design[~held], penalty, blocked[~held], weights[~held])
    return float(np.average(np.logaddexp(0, odds) - blocked * odds, weights=weights))


def _edges(column: Floats) -> Floats:
    """Bins that hold about as many ranges each."""
    edges = np.unique(np.round(np.quantile(column, np.linspace(0.01, 0.99, _BINS + 1)), 1))
    return edges if len(edges) > 1 else edges[0] + np.arange(2.0)


def _basis(values: Mapping[str, Floats], edges: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """A column for the constant and one for each edge, and the quadratic penalty on their coefficients."""
    columns = [np.interp(values[name], knots, hat) for name, knots in edges.items() for hat in np.eye(len(knots))]
    penalty = np.eye(len(columns) + 1) * 1e-3
    penalty[0, 0], start = 0.1, 1
    for knots in edges.values():
        steps = np.diff(knots) / np.ptp(knots)
        slopes = np.diff(np.eye(len(knots)), axis=0) / steps[:, None]
        bends = np.diff(slopes, axis=0) / _BINS
        block = slice(start, start + len(knots))
        penalty[block, block] += _SLOPE_PENALTY / _BINS * slopes.T @ (steps[:, None] * slopes)
        penalty[block, block] += _BEND_PENALTY * bends.T @ bends
        start += len(knots)
    return np.column_stack((np.ones(len(columns[0])), *columns)), penalty


def _regress(design: Floats, penalty: Floats, blocked: Floats, weights: Floats) -> Floats:
    terms = np.zeros(design.shape[1])
    for _ in range(30):
        fitted = expit(design @ terms)
        curvature = design.T * (weights * np.maximum(fitted * (1 - fitted), 1e-3)) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (weights * (blocked - fitted)) - penalty @ terms)
        terms += step
        if np.abs(step).max() < 0.01:
            break
    return terms
