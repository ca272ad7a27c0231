import numpy as np
import pytest

from mdskf_ros.core import InputError
from mdskf_ros.core.error_model import ErrorModel, ErrorTable, NlosOdds, builtin_model

FLAT = NlosOdds([{"range": [[0, 0], [1, 0]]}])
TRIANGLE = ErrorTable([[-1, 0], [0, 5], [1, 0]])


@pytest.mark.parametrize("blur", [None, 0.3])
@pytest.mark.parametrize("distance", [1.0, 40.0])
def test_a_table_integrates_to_one(distance, blur):
    errors = np.linspace(-20, 20, 40_001)
    density = ErrorTable([[-1, 0], [0, 5], [3, 0]], growth=0.1).density(errors, np.array(distance), blur)
    assert density.sum() * 1e-3 == pytest.approx(1, abs=1e-3)


def test_a_tables_gaussians_keep_its_mean_and_variance():
    table = builtin_model().nlos
    weights, means, variances = table.gaussians
    assert weights @ means == pytest.approx(table.mean, rel=1e-3)
    assert weights @ (variances + (means - table.mean) ** 2) == pytest.approx(table.deviation**2, rel=1e-2)


def test_no_error_is_impossible():
    model = ErrorModel(TRIANGLE, TRIANGLE, FLAT)
    assert (model.likelihood(np.array([0.0, 10.0, 9e4]), np.full(3, 10.0), np.full(3, 0.5)) > 0).all()


def test_bias_is_removed():
    model = ErrorModel(TRIANGLE, TRIANGLE, FLAT, offset=0.5, scale=1.1, delays={"A": 0.2})
    assert model.correct(np.array([11.7]), model.delays_of(["A", "unmet"]).sum()) == pytest.approx(10)


def test_a_link_takes_the_last_rule_whose_signals_it_has():
    odds = NlosOdds([{"range": [[0, 0], [1, 0]]}, {"rss": [[-90, 2], [-70, -2]]}])
    probability = odds.probability(np.ones(3), np.array([-95, np.nan, -70]))
    assert probability == pytest.approx([0.881, 0.5, 0.119], abs=1e-3)
    assert odds.probability(np.ones(1)) == pytest.approx(0.5)


def test_the_stand_in_pulls_as_the_likelihood_does():
    model, residuals = builtin_model(), np.array([-0.2, -0.1, 0.1, 0.2, 0.3])
    distances, prior = np.full(5, 2.0), np.full(5, 0.3)
    fit = model.stand_in(residuals, 0.0, distances, prior)
    above, below = (np.log(model.likelihood(distances + residuals + step, distances, prior)) for step in (0.03, -0.03))
    assert (residuals - fit.shift) / fit.variance == pytest.approx((below - above) / 0.06, rel=0.3, abs=0.4)


def test_a_long_range_counts_as_blocked_and_a_wild_one_hardly_pulls():
    residuals = np.array([0.0, 2.0, 5000.0])
    fit = builtin_model().stand_in(residuals, 0.0, np.full(3, 5.0), np.full(3, 0.3))
    assert fit.nlos_probability[0] < 0.1 < 0.95 < fit.nlos_probability[1]
    assert (residuals[2] - fit.shift[2]) / fit.variance[2] < 1e-3


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[0, 1]], "rows of two numbers"),
        ([[0, 1], [0, 1]], "must rise"),
        ([[0, 1], [1, np.nan]], "finite"),
        ([[0, 1], [1, -1]], "negative"),
    ],
)
def test_a_bad_table_is_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        ErrorTable(rows)
