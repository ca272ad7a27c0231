import pytest

from mdskf_ros.drivers.echoes import Echoes
from mdskf_ros.drivers.links import Link

FORTH, BACK = Link("A", "B", 2.0), Link("B", "A", 2.0)


@pytest.mark.parametrize(("link", "delay"), [(FORTH, 0.001), (BACK, 0.006), (BACK._replace(range=2.01), 0.001)])
def test_another_direction_time_or_value_is_another_measurement(link, delay):
    echoes = Echoes()
    assert not echoes.is_echo(FORTH, 100.0)
    assert not echoes.is_echo(link, 100.0 + delay)


@pytest.mark.parametrize("delay", [0.004, -0.004])
def test_a_backlog_of_equal_values_has_one_echo_for_each(delay):
    echoes, times = Echoes(), [1.7e9 + 0.0371 * number for number in range(500)]
    assert not any(echoes.is_echo(FORTH, time) for time in times)
    assert all(echoes.is_echo(BACK, time + delay) for time in times)
    assert not echoes.is_echo(BACK, times[-1])
