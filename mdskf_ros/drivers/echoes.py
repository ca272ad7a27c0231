"""Drops the second copy of a range that both of its radios report."""

from collections import OrderedDict

from mdskf_ros.core.limits import DUPLICATE_WINDOW
from mdskf_ros.drivers.links import Link

# The two copies come on two topics, so a backlog can put many ranges between them, in either order.
_REMEMBERED = 10_000


class Echoes:
    def __init__(self) -> None:
        self._unanswered: OrderedDict[tuple[str, str, float, float], float] = OrderedDict()

    def is_echo(self, link: Link, time: float) -> bool:
        """Whether the link's reverse has come with the same range at this time. Each range has one echo at most."""
        slot = time // DUPLICATE_WINDOW
        for near in (slot, slot - 1, slot + 1):
            key = link.target, link.source, link.range, near
            if key in self._unanswered and abs(time - self._unanswered[key]) <= DUPLICATE_WINDOW:
                del self._unanswered[key]
                return True
        self._unanswered[link.source, link.target, link.range, slot] = time
        if len(self._unanswered) > _REMEMBERED:
            self._unanswered.popitem(last=False)
        return False
