"""Keeps BLAS on the calling thread. On matrices this small, its pools only fight each other and the rest of a robot."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

POOL_WAKES_FROM = 14  # Radios. Fewer make no matrix that BLAS would share out.

_Argument = TypeVar("_Argument")


def on_one_thread(work: Callable[[_Argument], None], argument: _Argument) -> None:
    wide = [(pool, threads) for pool in _pools() if (threads := pool.get_num_threads()) > 1]
    for pool, _ in wide:
        pool.set_num_threads(1)
    try:
        work(argument)
    finally:
        for pool, threads in wide:
            pool.set_num_threads(threads)


@cache
def _pools() -> list[Any]:
    """rosdep has no key for threadpoolctl, so the nodes and the command limit the pools through the environment."""
    if find_spec("threadpoolctl") is None:
        return []
    import_module("scipy.linalg")  # It brings a BLAS of its own.
    return import_module("threadpoolctl").ThreadpoolController().select(user_api="blas").lib_controllers
