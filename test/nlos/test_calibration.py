from dataclasses import replace

import numpy as np
import pytest

from mdskf_ros.core import InputError
from mdskf_ros.offline.calibration import Samples, learn, report


def site(count=2000, bias=0.7, scale=1.0, blocked_share=0.4, delays=(0, 0, 0, 0), rss_drop=10):
    """0.05 m of noise, and an exponential excess of mean 1 m on blocked ranges."""
    random = np.random.default_rng(0)
    distances, targets = random.uniform(2, 25, count), random.integers(4, size=count)
    blocked = random.random(count) < blocked_share
    errors = random.normal(0, 0.05, count) + blocked * random.exponential(1, count)
    ranges = scale * (distances + errors) + bias + np.take(delays, targets)
    rss = -60 - 20 * np.log10(distances) - rss_drop * blocked + random.normal(0, 2, count)
    ends, nothing = (np.full(count, 4), targets), np.full(count, np.nan)
    return Samples(
        (*"ABCD", "tag"), (*"ABCD",), np.arange(count) / 10, *ends, ranges, distances, rss, nothing, 1.0 * blocked
    )


def without(samples, *names):
    return replace(samples, **{name: np.full(len(samples), np.nan) for name in names})


@pytest.mark.parametrize("missing", [(), ("nlos",), ("rss",), ("nlos", "rss")])
def test_overestimates_are_recovered_from_under_a_constant_bias(missing):
    learned = learn(without(site(), *missing))
    model, shares = learned.model, np.array([0.25, 0.5, 0.9])
    assert model.offset == pytest.approx(0.7, abs=0.02)
    assert model.scale == pytest.approx(1, abs=0.002)
    assert model.los.core_width == pytest.approx(0.05, rel=0.25)
    assert model.nlos.quantile(shares) * model.nlos.stretch(13) == pytest.approx(-np.log(1 - shares), rel=0.2, abs=0.1)
    assert learned.nlos_share == pytest.approx(0.4, abs=0.06)
    assert not report.warnings(learned)


def test_scale_and_each_beacons_delay_are_found():
    model = learn(without(site(scale=1.07, delays=(0.3, -0.3, 0.1, -0.1)), "nlos")).model
    assert model.scale == pytest.approx(1.07, abs=0.003)
    assert model.offset + model.delays_of("ABCD") + model.delays_of(["tag"]) == pytest.approx(
        [1.0, 0.4, 0.8, 0.6], abs=0.03
    )


def test_a_moving_nodes_delay_is_found():
    samples = site()
    second = np.arange(len(samples)) % 2
    samples = replace(samples, ids=(*samples.ids, "slow"), sources=4 + second, ranges=samples.ranges + 0.2 * second)
    assert np.diff(learn(samples).model.delays_of(["tag", "slow"])) == pytest.approx(0.2, abs=0.02)


def test_what_every_wall_adds_is_not_taken_for_bias(office_model):
    assert office_model.offset == pytest.approx(0.4, abs=0.03)
    assert office_model.scale == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("missing", [(), ("nlos",)])
def test_a_weak_signal_for_its_distance_means_nlos(missing):
    model = learn(without(site(), *missing)).model
    near_weak, near_strong, far_same = model.nlos_prior(np.array([5.0, 5.0, 18.0]), np.array([-84.0, -74.0, -84.0]))
    assert near_weak > 0.8
    assert max(near_strong, far_same) < 0.2


def test_a_signal_that_says_nothing_is_dropped():
    samples = site()
    assert learn(replace(samples, rss=np.random.default_rng(1).normal(-80, 5, len(samples)))).model.odds.signals == ()


@pytest.mark.parametrize("share", [0, 1])
def test_tables_are_never_zero_even_for_a_class_never_seen(share):
    learned = learn(site(blocked_share=share))
    assert min(learned.model.los.densities.min(), learned.model.nlos.densities.min()) > 0
    assert "too few data" in report.warnings(learned)[0]


def test_wild_ranges_do_not_move_the_bias():
    samples = without(site(), "nlos")
    samples.ranges[::50], samples.ranges[1::50] = 9000, 0.01
    assert learn(samples).model.offset == pytest.approx(0.7, abs=0.02)


def test_repeats_at_one_spot_are_too_few_data():
    samples = site()
    distances = np.take([4.0, 9.0, 13.0, 20.0], samples.targets)
    lasting = np.take([0.0, 0.8, 0.1, 0.3], samples.targets) + np.random.default_rng(1).normal(0, 0.02, len(samples))
    learned = learn(without(replace(samples, distances=distances, ranges=distances + lasting), "nlos"))
    assert "more places" in report.warnings(learned)[0]


def test_a_handful_of_ranges_is_refused():
    with pytest.raises(InputError, match="too few data: 10 ranges"):
        learn(site(count=10))


def test_ranges_in_centimetres_are_refused():
    with pytest.raises(InputError, match="in metres"):
        learn(site(scale=100))
