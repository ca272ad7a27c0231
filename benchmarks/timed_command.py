"""Runs `mdskf ARGUMENTS`, and prints as a last line the processor seconds spent in `Tracker.update`."""

import os
import time
from typing import Any

from mdskf_ros.cli.main import main


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from mdskf_ros.core import Tracker

    update, spent = Tracker.update, 0.0

    def timed(*arguments: Any) -> Any:
        nonlocal spent
        start = time.process_time()
        estimate = update(*arguments)
        spent += time.process_time() - start
        return estimate

    Tracker.update = timed
    try:
        main()
    finally:
        print(spent)


if __name__ == "__main__":
    run()
