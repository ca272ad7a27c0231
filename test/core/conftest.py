import numpy as np
import pytest

from mdskf_ros.core import network
from mdskf_ros.core.methods.method import Method, Solution


class Spy(Method):
    """Keeps what it is given, and puts every node at (number of updates, 0)."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen, self.kept = [], []

    def update(self, links):
        self.seen.append(links)

    def keep(self, slots, rows):
        self.kept.append((slots, rows))

    def solution(self, time):
        count = len(self.roster.sorted_ids)
        positions, unit, no = np.zeros((count, 2)), np.tile(np.eye(2), (count, 1, 1)), np.zeros(count, bool)
        return Solution(positions + np.array((len(self.seen), 0)), positions, unit, unit, no, no)


@pytest.fixture
def spy(monkeypatch):
    """Every tracker runs a `Spy`, whatever its method."""
    monkeypatch.setattr(network, "method_class", lambda name: Spy)
    return Spy
