import numpy as np
import pytest

from mdskf_ros.core.stamps import StampCorrector

EPOCH = 1.8e9
ARRIVALS = EPOCH + np.arange(200) / 10


def corrected(stamps, arrivals=ARRIVALS, corrector=None, source="radio"):
    corrector = corrector or StampCorrector()
    return np.array([corrector.correct(source, *pair) for pair in zip(stamps, arrivals, strict=True)])


@pytest.mark.parametrize("delay", [-0.1, 0, 0.5])
def test_good_stamps_are_untouched(delay):
    corrector = StampCorrector()
    stamps = ARRIVALS - delay - np.random.default_rng(0).uniform(0, 0.05, len(ARRIVALS))
    assert (corrected(stamps, corrector=corrector) == stamps).all()
    assert corrector.notes() == []


@pytest.mark.parametrize("error", [-EPOCH + 5, -60 * 86400, -7200, -3, 0.6, 3, 7200])
def test_a_wrong_clock_is_moved_and_keeps_its_intervals(error):
    corrector = StampCorrector()
    jitter = np.random.default_rng(0).uniform(0, 0.05, len(ARRIVALS))
    times = corrected(ARRIVALS + error, ARRIVALS + jitter, corrector)
    np.testing.assert_allclose(times, ARRIVALS + jitter[0], rtol=0, atol=1e-6)
    (note,) = corrector.notes()
    assert "radio" in note
    assert ("behind" if error < 0 else "ahead") in note


def test_zero_stamps_take_the_time_of_arrival():
    corrector = StampCorrector()
    assert (corrected(0 * ARRIVALS, corrector=corrector) == ARRIVALS).all()
    assert "zero" in corrector.notes()[0]
    assert corrector.notes(since=ARRIVALS[-1] + 1) == []


def test_a_frozen_stamp_gives_way_to_the_time_of_arrival():
    corrector = StampCorrector()
    times = corrected(np.minimum(ARRIVALS, ARRIVALS[50]), corrector=corrector)
    assert (times[57:] == ARRIVALS[57:]).all()
    assert "repeated" in corrector.notes()[0]


@pytest.mark.parametrize("error", [2, 30, 1e7])
def test_a_stray_future_stamp_moves_nothing(error):
    stamps = ARRIVALS.copy()
    stamps[[50, 90, 91]] += error
    np.testing.assert_allclose(corrected(stamps), ARRIVALS, rtol=0, atol=1e-6)


def test_a_future_first_stamp_is_forgotten():
    corrector, stamps = StampCorrector(), ARRIVALS.copy()
    stamps[0] += 1e6
    np.testing.assert_allclose(corrected(stamps, corrector=corrector), ARRIVALS, rtol=0, atol=1e-6)
    assert corrector.notes() == []


@pytest.mark.parametrize("delay", [0.9, 5, 3600])
def test_a_stray_late_stamp_stays_late(delay):
    stamps = ARRIVALS.copy()
    stamps[50] -= delay
    assert (corrected(stamps) == stamps).all()


def test_a_burst_after_a_network_outage_keeps_its_stamps():
    arrivals = ARRIVALS.copy()
    arrivals[50:100] = ARRIVALS[100] - np.arange(50, 0, -1) / 1000
    assert (corrected(ARRIVALS, arrivals) == ARRIVALS).all()


@pytest.mark.parametrize("step", [-7200, -10, -1, 1, 10, 7200])
def test_a_clock_that_steps_is_followed_within_seconds(step):
    times = corrected(ARRIVALS + step * (np.arange(len(ARRIVALS)) >= 50))
    settled = 60 if abs(step) > 1 else 80
    np.testing.assert_allclose(times[settled:], ARRIVALS[settled:], rtol=0, atol=0.26)
    np.testing.assert_allclose(np.diff(times[settled:]), 0.1, atol=1e-6)


@pytest.mark.parametrize("drift", [-1e-3, 1e-3])
def test_a_drifting_clock_stays_near_ours(drift):
    arrivals = EPOCH + np.arange(7200.0)
    assert np.abs(corrected(arrivals + drift * (arrivals - EPOCH), arrivals) - arrivals).max() < 0.8


@pytest.mark.parametrize("speed", [0.3, 2, 20, 1000])
@pytest.mark.parametrize("period", [0.02, 1.0])
def test_a_replay_at_another_speed_keeps_its_stamps(speed, period):
    corrector, elapsed = StampCorrector(), np.arange(500) * period
    times = corrected(EPOCH + elapsed, EPOCH + elapsed / speed, corrector)
    if speed > 1 or period < 1:
        assert (times == EPOCH + elapsed).all()
    assert (np.diff(times) > 0).all()
    assert corrector.now(EPOCH + elapsed[-1] / speed + 3) == pytest.approx(times[-1] + 3, rel=0, abs=1e-6)


def test_a_fast_replay_that_starts_again_goes_on_from_where_it_was():
    elapsed = np.arange(2000) / 10
    stamps = EPOCH + np.r_[elapsed, 22 + elapsed]
    times = corrected(stamps, EPOCH + np.r_[elapsed / 10, 22 + elapsed / 10])
    assert times[2100] > times[1999]
    np.testing.assert_allclose(np.diff(times[2100:]), 0.1, atol=1e-6)


def test_one_wrong_clock_leaves_the_others_alone():
    corrector = StampCorrector()
    for arrival in ARRIVALS:
        assert corrector.correct("good", arrival - 0.01, arrival) == arrival - 0.01
        assert corrector.correct("bad", arrival + 7200, arrival) == pytest.approx(arrival, rel=0, abs=1e-6)
    assert corrector.notes() == ["stamps of bad are 7200 s ahead of this clock, and were moved onto it"]


def test_sources_that_share_a_wrong_clock_keep_their_order():
    corrector = StampCorrector()
    first = corrector.correct("a", 100.0, EPOCH)
    assert corrector.correct("b", 100.01, EPOCH + 0.2) - first == pytest.approx(0.01, abs=1e-6)


@pytest.mark.parametrize("wait", [0.8, 1.2, 3.0, 10.0])
def test_first_messages_that_waited_for_a_busy_receiver_leave_no_offset(wait):
    corrector = StampCorrector()
    times = corrected(ARRIVALS[:150], np.maximum(ARRIVALS[:150], EPOCH + wait), corrector)
    later = EPOCH + 15 + np.arange(400) / 10
    assert (np.diff(times) > -0.5).all()
    assert (corrected(later, later, corrector)[-50:] == later[-50:]).all()
    assert corrector.notes() == []


def test_a_source_that_joins_a_fast_replay_from_a_queue_keeps_its_stamps():
    corrector, elapsed = StampCorrector(), np.arange(200) / 10
    corrected(EPOCH + elapsed, EPOCH + elapsed / 5, corrector)
    queued = EPOCH + elapsed[-20:]
    assert (corrected(queued, np.full(20, EPOCH + 4), corrector, "odometry") == queued).all()


def lateness(sources, stamps, arrivals):
    """How far each message is behind the newest so far, and ahead of its arrival."""
    corrector = StampCorrector()
    times = np.array(list(map(corrector.correct, map(str, sources), stamps, arrivals)))
    return np.maximum.accumulate(times) - times, times - arrivals


@pytest.mark.parametrize("clock_error", [0, -1e6])
@pytest.mark.parametrize("wait", [0.6, 1.0, 4.0])
def test_many_sources_on_one_clock_stay_together_after_a_wait_at_the_start(wait, clock_error):
    elapsed, random = np.arange(5000) / 200, np.random.default_rng(0)
    sources = 2 * random.integers(0, 28, len(elapsed)) + (random.random(len(elapsed)) < 0.03)
    arrivals = EPOCH + np.maximum(elapsed, wait + elapsed / 5)
    behind, ahead = lateness(sources, EPOCH + elapsed + clock_error, arrivals)
    assert np.mean(behind > 1) < 0.01
    assert behind[-1000:].max() < 0.01
    assert np.abs(ahead[-1000:]).max() < 0.3


def test_wrong_clocks_that_agree_at_first_may_drift_apart():
    elapsed, sources = np.arange(6000) / 2, np.arange(6000) % 2
    behind, ahead = lateness(sources, elapsed * np.where(sources, 1.001, 0.999) + 5, EPOCH + elapsed)
    assert np.quantile(behind, 0.99) < 0.75
    assert np.abs(ahead).max() < 1.1
