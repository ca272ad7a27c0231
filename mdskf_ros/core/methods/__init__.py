"""The estimators. Each is a module named as its method, with a `Method` subclass called `Estimator`."""

from importlib import import_module

from mdskf_ros.core.methods.method import Method


def method_class(name: str) -> type[Method]:
    """Import only the method in use, which keeps start-up short."""
    return import_module(f"{__name__}.{name}").Estimator
