"""The error-model file: YAML with a version number. Every later release must read every earlier version."""

import json
from pathlib import Path
from typing import Any

from mdskf_ros.core.arrays import Floats
from mdskf_ros.core.error_model import ErrorModel, ErrorTable, NlosOdds
from mdskf_ros.core.errors import InputError
from mdskf_ros.offline.output import Inputs, atomic_text
from mdskf_ros.offline.yaml_file import Section, read_yaml

FORMAT = "mdskf-error-model"
VERSION = 1

_NUMBERS = ("offset", "scale", "lasting_share", "correlation_time", "independent_ranges")
_KEYS = ("format", "version", *_NUMBERS, "delays", "nlos_odds", "los", "nlos")


def read_error_model(path: Path | str) -> ErrorModel:
    top = read_yaml(path)
    if top.get("format") != FORMAT:
        raise InputError(f"{path} is not an error model: it has no line 'format: {FORMAT}'")
    version = _required(top, "version")
    if version != VERSION:
        raise top.error("version", f"this release reads error models of version {VERSION}, not {version}: upgrade it")
    top.check_keys(_KEYS, "key")
    los, nlos = _table(top, "los"), _table(top, "nlos")
    with top.at("nlos_odds"):
        odds = NlosOdds(_required(top, "nlos_odds"))
    values: dict[str, Any] = {name: _required(top, name) for name in _NUMBERS}
    values["delays"] = {name: top.section("delays").numeric(name) for name in top.section("delays")}
    for name, value in values.items():  # One at a time, so that an error names its line.
        with top.at(name):
            ErrorModel(los, nlos, odds, **{name: value})
    return ErrorModel(los, nlos, odds, **values)


def write_error_model(path: Path | str, model: ErrorModel, inputs: Inputs = ()) -> None:
    """Write the whole file or none of it, and never over one of `inputs`."""
    lines = [
        f"format: {FORMAT}",
        f"version: {VERSION}",
        f"independent_ranges: {model.independent_ranges:.0f}  # What the data were worth.",
        "",
        "# range = scale * (distance + error) + offset + the delays of both radios, in metres",
        f"offset: {model.offset:.4f}",
        f"scale: {model.scale:.6f}",
        "delays:",
        *(f"  {json.dumps(name, ensure_ascii=False)}: {delay:.4f}" for name, delay in sorted(model.delays.items())),
        "",
        "# Errors on one link, t seconds apart, have the correlation lasting_share * exp(-t / correlation_time).",
        f"lasting_share: {model.lasting_share:.3f}",
        f"correlation_time: {model.correlation_time:.3f}",
        "",
        "# A link takes the last rule whose signals it has.",
        "# Rows are [metres or dBm, log odds of NLOS], which add up.",
        "nlos_odds:",
    ]
    for rule in model.odds.rules:
        for place, (name, table) in enumerate(rule.items()):
            lines.append(f"  {' ' if place else '-'} {name}: [{', '.join(_rows(*table))}]")
    lines += [
        "",
        "# Rows are [error in metres, density]. At distance d, errors are sqrt(1 + (growth * d)^2) times as large.",
    ]
    for name, errors in (("los", model.los), ("nlos", model.nlos)):
        rows = ",\n    ".join(_rows(errors.errors, errors.densities))
        lines += [f"{name}:", f"  growth: {errors.growth:.4g}", f"  table: [\n    {rows}\n    ]"]
    with atomic_text(path, inputs) as file:
        file.write("\n".join(lines) + "\n")


def _rows(first: Floats, second: Floats) -> list[str]:
    return [f"[{x:.6g}, {y:.4g}]" for x, y in zip(first, second, strict=True)]


def _required(section: Section, key: str) -> Any:
    if section.get(key) is None:
        raise section.error(key, f"{key} is missing")
    return section.numeric(key)


def _table(top: Section, name: str) -> ErrorTable:
    _required(top, name)
    section = top.section(name)
    section.check_keys(("growth", "table"), "key")
    with top.at(name):
        return ErrorTable(_required(section, "table"), _required(section, "growth"))
