"""How soon positions are back after a process is restarted: tools/with_ros python -m benchmarks.ros_restart"""

import argparse
import time
from signal import SIGKILL, SIGTERM, Signals
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray

from benchmarks import ros_relay
from benchmarks.markdown import print_machine, print_table
from benchmarks.ros_session import open_session
from mdskf_ros.msg import Track, TrackArray
from mdskf_ros.ros.conversions import to_seconds
from mdskf_ros.ros.playback import open_playback

PAUSE = 0.5


def restart(victim: str, signal: Signals, repeats: int) -> list[Any]:
    """From starting the new process to the first output for new ranges in which every node is tracked."""
    with open_session() as session:
        programs: dict[str, dict[str, Any]] = {"range_simulator": {}}
        if victim == ros_relay.__file__:
            programs[victim] = {}
            ranged = session.listen(PoseArray, "poses", lambda message: to_seconds(message.header.stamp))
        else:
            programs["tracker_node"] = open_playback("room").tracker_files(session.folder)
            ranged = session.listen(TrackArray, "tracks", _all_ranged_since)

        def recovery(began: float) -> float:
            session.wait_until(lambda: ranged and ranged[-1] > began, "positions")
            return time.time() - began

        process = {program: session.start(program, **values) for program, values in programs.items()}[victim]
        recovery(time.time())
        waits = []
        for _ in range(repeats):
            process.send_signal(signal)
            process.wait()
            session.spin_until(time.monotonic() + PAUSE)
            began, process = time.time(), session.start(victim, **programs[victim])
            waits.append(recovery(began))
    return [signal.name, np.median(waits), max(waits), f"{sum(wait <= 2 for wait in waits)} of {repeats}"]


def _all_ranged_since(message: TrackArray) -> float:
    times = [to_seconds(track.last_ranged) * (track.status == Track.TRACKED) for track in message.tracks]
    return min(times, default=0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    repeats = parser.parse_args().repeats
    victims = {"tracker_node": "tracker_node", "its publisher": "range_simulator", "bare relay": ros_relay.__file__}
    print_machine()
    print_table(
        ["restarted", "ended by", "median (s)", "longest (s)", "within 2 s"],
        (
            [name, *restart(victim, signal, repeats)]
            for name, victim in victims.items()
            for signal in (SIGTERM, SIGKILL)
        ),
    )


if __name__ == "__main__":
    main()
