"""The interface to the filter's covariance, which is joint for small networks and by node for large ones."""

from abc import ABC, abstractmethod
from functools import partial

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.methods.mdskf.measurement import Fit, Layout
from mdskf_ros.core.methods.mdskf.motion import Motion
from mdskf_ros.core.methods.mdskf.stacks import Selection
from mdskf_ros.core.methods.mdskf.state import State


class Covariance(ABC):
    """Holds the uncertainty of `state`, and moves both."""

    def __init__(self, state: State) -> None:
        self.state = state

    @abstractmethod
    def advance(self, layout: Layout | None, time: float, motion: Motion) -> None:
        """Bring at least the layout's nodes, or with None all nodes, to `time`."""

    @abstractmethod
    def along(self, fit: Fit) -> Floats:
        """The variance of each predicted range. Comes before `correct`."""

    @abstractmethod
    def across(self, fit: Fit) -> Floats:
        """The variance of each link's ends against each other, square to the link."""

    @abstractmethod
    def correct(self, fit: Fit, variances: Floats) -> tuple[Floats, float]:
        """The Kalman update. Returns the residuals left, and the mean share of a range's error that it absorbed."""

    @abstractmethod
    def pin(self, kind: int, axis: int, nodes: Indices, values: Floats | float, variances: Floats | float) -> None:
        """Take in measurements of these nodes' positions (kind 0) or velocities (kind 1) on one axis."""

    @abstractmethod
    def restart(self, nodes: Indices, variances: Floats) -> None:
        """Make these nodes independent of all else, with these variances (2, d, n) of position and velocity."""

    @abstractmethod
    def loosen(self, nodes: Indices, variances: Floats) -> None:
        """Add these variances (2, d, n) to the nodes' positions and velocities."""

    @abstractmethod
    def flip(self, nodes: Indices) -> None:
        """These nodes' heights and vertical velocities have changed sign."""

    @abstractmethod
    def bias_variances(self) -> Floats:
        """A writable view of the variances of the state's `biases`. They may only be raised."""

    @abstractmethod
    def forget_biases(self, columns: Indices) -> None:
        """These biases are now known exactly."""

    @abstractmethod
    def node_times(self) -> Floats | float:
        """When each node's state holds; one number if that is the same for all."""

    @abstractmethod
    def variances(self) -> Floats:
        """The variances (2, d, n) of the state's `kinematics`."""

    @abstractmethod
    def marginals(self) -> "partial[Floats]":
        """A way to get, later, each node's covariance as it is now: (2, 2, d, d, n), by position and velocity.

        The stretch's uncertainty is that of true positions, but the unit is still the radios' metre.
        """

    @abstractmethod
    def resize(self, kept: Selection, sources: Indices) -> None:
        """The state has kept these nodes and added others; `sources` is what `State.resize` returned."""
