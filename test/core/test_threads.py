import pytest
import scipy.linalg  # noqa: F401  (loads scipy's BLAS)
from world import World

threadpoolctl = pytest.importorskip("threadpoolctl", reason="pip installs it with the package, but rosdep cannot")


def blas_threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}


def test_an_update_runs_on_one_thread_and_leaves_the_pools_as_they_were(monkeypatch):
    world, seen = World(nodes=16), []
    tracker = world.tracker()
    monkeypatch.setattr(tracker.method, "update", lambda links: seen.append(blas_threads()))
    with threadpoolctl.threadpool_limits(2):
        tracker.update(world.ranges(0))
        assert seen == [{1}]
        assert blas_threads() == {2}
