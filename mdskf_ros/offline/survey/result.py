"""What a survey found, and how it is told."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mdskf_ros.core.arrays import Floats, Mask

_MOST_LINKS_TOLD = 10
_MOST_BEACONS_TOLD = 40


class SurveyedLink(NamedTuple):
    """A pair of beacons, how much too long their range is in metres, and whether the fit set it aside for that."""

    first: str
    second: str
    error: float
    set_aside: bool


@dataclass(frozen=True)
class Survey:
    """Positions (n, d) and covariances (n, d, d) by `ids`; `given` (n, d) marks the coordinates that were known.

    `offset` is how much too long every range is, and None where the ranges cannot show it. `noise` is the standard
    deviation of a clear link's error. `spare_links` counts the clear links beyond those that the positions use up.
    `left_out` says, by id, why a radio has no position. `misfits` is how far each rough position is from the surveyed.
    """

    ids: tuple[str, ...]
    positions: Floats
    covariances: Floats
    given: Mask
    offset: float | None
    offset_deviation: float
    noise: float
    spare_links: int
    links: tuple[SurveyedLink, ...]
    left_out: dict[str, str]
    unheard: tuple[str, ...]
    misfits: dict[str, float] = field(default_factory=dict)

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each coordinate (n, d)."""
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    @property
    def checked(self) -> bool:
        """Whether any link is left over, after the positions and the offset, to show a wrong range."""
        return self.spare_links > (self.offset is not None)

    def summary(self) -> list[str]:
        """Lines for a person to read."""
        lines = [*self._table(), ""]
        if self.offset is None:
            lines.append("Offset: not measured, as these links cannot tell it from the size of the site.")
        else:
            lines.append(f"Offset: {self.offset:+.3f} ± {self.offset_deviation:.3f} m on every range.")
        if self.checked:
            spare = f"{len(self.links)} links, {self.spare_links} of them spare"
            lines.append(f"Checked by {spare}; a clear link is good to {self.noise:.3f} m.")
        else:
            lines.append("Unchecked: no link is spare, so a wrong range would not show. Add a radio, or use a tape.")
        if self.positions.shape[1] == 2:
            lines.append("Heights: taken to be all the same. If they differ, give them in a z column with --beacons.")
        if self.misfits:
            worst = max(self.misfits, key=self.misfits.__getitem__)
            lines.append(
                f"Aligned to {len(self.misfits)} positions; the worst is {worst}, by {self.misfits[worst]:.2f} m."
            )
        aside = sorted((link for link in self.links if link.set_aside), key=lambda link: -abs(link.error))
        for link in aside[:_MOST_LINKS_TOLD]:
            way = "long" if link.error > 0 else "short"
            lines.append(f"Set aside: {link.first} to {link.second} is {abs(link.error):.2f} m too {way}.")
        if len(aside) > _MOST_LINKS_TOLD:
            lines.append(f"Set aside: {len(aside) - _MOST_LINKS_TOLD} more links, none of them worse.")
        lines += [f"Left out: {name} {why}." for name, why in self.left_out.items()]
        lines += [f"Kept as given: {name} has no range to check it by." for name in self.unheard]
        return lines

    def _table(self) -> list[str]:
        deviations = self.deviations
        rows = np.sort(np.argsort(-deviations.max(axis=1), kind="stable")[:_MOST_BEACONS_TOLD])
        width = max(2, *(len(self.ids[row]) for row in rows))
        cells = [
            [
                f"{value + 0.0:.3f} " + (f"{'given':>7}" if given else f"± {deviation:.3f}")
                for value, deviation, given in zip(
                    self.positions[row].round(3), deviations[row], self.given[row], strict=True
                )
            ]
            for row in rows
        ]
        cell_width = max(len(cell) for row in cells for cell in row) + 3
        lines = ["id".ljust(width) + "".join(f"{axis} (m)".rjust(cell_width) for axis in "xyz"[: len(cells[0])])]
        for row, row_cells in zip(rows, cells, strict=True):
            lines.append(self.ids[row].ljust(width) + "".join(cell.rjust(cell_width) for cell in row_cells))
        if len(rows) < len(self.ids):
            lines.append(f"These are the least certain of {len(self.ids)} beacons.")
        return lines
