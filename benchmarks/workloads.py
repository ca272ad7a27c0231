"""The simulated networks that the speed benchmark times, and the peers set up for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from benchmarks.race import Runner, peer_runner
from mdskf_ros.sim import Simulator, load_scenario

NOISE = 0.05

# The peers learn no antenna delays, so these radios have none.
_RADIO = {"noise": NOISE, "delay": 0, "delay_spread": 0, "loss": 0}
_MOTIONS = (0.1, 0.2, 0.4, 0.8, 1.6)
_TUNING_NODES = 45
_TUNING_LINKS = 30_000
_PEERS: dict[str, tuple[str, dict[str, Any]]] = {
    "GTSAM": ("GtsamSnapshot", {}),
    "GTSAM fixed-lag": ("GtsamSmoother", {"lag": 0.5, "robust": False}),
    "FilterPy EKF": ("FilterPyEkf", {"robust": False}),
}


@dataclass(frozen=True)
class Workload:
    """The `title` counts the beacons, and `nodes` does not. `seconds` of ranges are timed.

    `targets` is how many times faster than each peer the tracker should be, or None for one that is only reported.
    """

    title: str
    scenario: str
    nodes: int
    seconds: float
    targets: dict[str, float | None]
    messages: str = "round"

    def simulator(self, seed: int, nodes: int | None = None) -> Simulator:
        changes = {"seed": seed, "radio": _RADIO, "messages": self.messages}
        return Simulator(load_scenario(self.scenario, nodes or self.nodes, **changes))

    def tuned_peer(self, peer: str, seed: int) -> Runner:
        """The peer with the true range noise, and the motion noise that does best on a short run of the same kind."""
        name, options = _PEERS[peer]
        small = self.simulator(seed, min(self.nodes, _TUNING_NODES))
        frames = list(small.frames(10))
        frames = frames[: _TUNING_LINKS // max(len(frames[0].ranges), 20)]

        def error(motion: float) -> float:
            runner = peer_runner(small, name, motion, NOISE, **options)
            runner.run(frames)
            return runner.figures(0).error

        return peer_runner(self.simulator(seed), name, min(_MOTIONS, key=error), NOISE, **options)


_ONE_AT_A_TIME: dict[str, float | None] = {"GTSAM fixed-lag": 1, "FilterPy EKF": None}
WORKLOADS = {
    "single": Workload("8 nodes, one range at a time", "room", 4, 20, _ONE_AT_A_TIME, messages="link"),
    "20": Workload("20 nodes, full matrix", "room", 16, 100, {"GTSAM": 2}),
    "100": Workload("100 nodes, full matrix", "room", 96, 20, {"GTSAM": 8}),
    "1000": Workload("1,000 nodes, 12 links each", "network", 900, 20, {"GTSAM": 10}),
    "10000": Workload("10,000 nodes, 12 links each", "network", 9000, 10, {"GTSAM": 10}),
}
