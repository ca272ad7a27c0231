import pytest

from mdskf_ros.offline.calibration import gather, learn
from mdskf_ros.sim import Simulator, load_scenario
from mdskf_ros.sim.record import record


def _office(seed, duration):
    return record(Simulator(load_scenario("office", seed=seed, rate=4, radio={"offset": 0.4})), duration)


@pytest.fixture(scope="session")
def office_model():
    """Learned behind walls, on radios whose ranges are 0.4 m long."""
    training = _office(1, 40)
    return learn(gather(training.ranges, training.beacons, training.truth)).model


@pytest.fixture(scope="session")
def office_run():
    return _office(2, 12)
