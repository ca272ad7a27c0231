"""A mapping read from a YAML file, whose errors name the line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mdskf_ros.core.config import Setting
from mdskf_ros.core.errors import InputError, unknown_name


class _LocatedError(InputError):
    """An error that already names its file."""


class Section(dict[str, Any]):
    """A YAML mapping, with text for keys, that knows where each key stands. Nested mappings are Sections too."""

    def __init__(self, path: Path | str = "", line: int = 1) -> None:
        super().__init__()
        self.path, self.line = path, line
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}

    def error(self, key: str | None, cause: object) -> InputError:
        """An error that names the file, and the line of `key` or else of this section. Line 0 is not in a file."""
        line = self.lines.get(key or "", self.line)
        return _LocatedError(f"{self.path}, line {line}: {cause}" if line else str(cause))

    def add(self, key: str, value: Any, spelling: str | None, line: int) -> None:
        self[key], self.lines[key] = value, line
        if spelling is not None:
            self.spellings[key] = spelling

    def fill_from(self, other: Section) -> None:
        """Take each key of `other` that is not here."""
        for key, value in other.items():
            if key not in self:
                self.add(key, value, other.spellings.get(key), other.lines.get(key, other.line))

    def copy(self) -> Section:
        section = Section(self.path, self.line)
        section.fill_from(self)
        return section

    @contextmanager
    def at(self, key: str | None = None) -> Iterator[None]:
        """Give any InputError raised inside the file and line of `key`, unless it has them."""
        try:
            yield
        except _LocatedError:
            raise
        except InputError as error:
            raise self.error(key, error) from None

    def check_keys(self, known: Iterable[str], kind: str = "setting") -> None:
        """Raise for a misspelled key, suggesting the right one."""
        names = list(known)
        for key in self:
            if key not in names:
                raise self.unknown(key, names, kind)

    def unknown(self, key: str, known: Iterable[str], kind: str = "setting") -> InputError:
        return self.error(key, unknown_name(kind, key, known))

    def numeric(self, key: str) -> Any:
        """The value under `key`, in which text that spells a number, such as "1.5" or 02, has become one."""
        return _numeric(self[key])

    def setting(self, setting: Setting) -> Any:
        """The value under a setting's name, checked and in its type."""
        name = setting.name
        with self.at(name):
            if self[name] is None and setting.default is not None:
                raise InputError(f"{name} has no value")
            value = setting.parse(self[name] if setting.kind is str else self.numeric(name))
            if type(value) is int and value != self.numeric(name):
                raise InputError(f"{name} must be a whole number, not {self[name]}")
        return value

    def text(self, key: str) -> str:
        """A value exactly as typed, even if it looks like a number, as the id 1E15 does."""
        if key not in self.spellings:
            raise self.error(key, f"{key} must be text" if key in self else f"{key} is missing")
        return self.spellings[key]

    def section(self, key: str) -> Section:
        """The mapping under `key`, which is empty if nothing is."""
        value = self.get(key)
        if value is None:
            return Section(self.path, self.lines.get(key, self.line))
        if not isinstance(value, Section):
            raise self.error(key, f"'{key}' must be followed by indented 'name: value' lines, not {value!r:.60}")
        return value


def _numeric(value: Any) -> Any:
    if isinstance(value, list):
        return [_numeric(item) for item in value]
    if not isinstance(value, str):
        return value
    try:
        return float(value.replace("−", "-"))
    except ValueError:
        return value
