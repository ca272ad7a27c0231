"""Ranges as the methods see them: screened, and indexed by slot."""

from dataclasses import dataclass

from mdskf_ros.core.arrays import Floats, Indices


@dataclass(slots=True)
class Links:
    """At least one range, each finite and positive, between two different slots. `time` never decreases.

    `rows` numbers each link's pair of nodes in the roster; a pair can occur more than once. `ages` says how many
    seconds before `time` each range was measured, and is None if all are fresh. The other optional arrays hold NaN
    where unknown. Treat every array as read-only, and copy measured values to keep them: they may be the caller's.
    While a message repeats an earlier layout, `sources`, `targets` and `rows` are the very same objects again.
    """

    time: float
    sources: Indices
    targets: Indices
    rows: Indices
    distances: Floats
    variances: Floats | None = None
    rss: Floats | None = None
    first_path: Floats | None = None
    ages: Floats | None = None
