"""A seeded simulator of nodes, radios and walls, with no ROS."""

from mdskf_ros.sim.frame import Frame
from mdskf_ros.sim.scenario import Scenario
from mdskf_ros.sim.scenario_file import load_scenario, scenario_names
from mdskf_ros.sim.simulator import Simulator

__all__ = ["Frame", "Scenario", "Simulator", "load_scenario", "scenario_names"]
