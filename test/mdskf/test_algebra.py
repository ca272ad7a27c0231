import numpy as np
import pytest

from mdskf_ros.core.methods.mdskf.blocks import BlockCovariance
from mdskf_ros.core.methods.mdskf.joint import JointCovariance
from mdskf_ros.core.methods.mdskf.measurement import Measurement, velocity_columns
from mdskf_ros.core.methods.mdskf.stacks import ALL, inverse
from mdskf_ros.core.methods.mdskf.state import NOTHING, State

BEACONS, NODES = 4, 7


def scene(dimensions, links, late):
    rng = np.random.default_rng(dimensions)
    state = State(rng.uniform(-10, 10, (BEACONS, dimensions)))
    state.resize(ALL, NODES)
    state.vector[1:] = 0.05 * rng.standard_normal(len(state.vector) - 1)
    state.kinematics *= 100
    pairs = np.sort(np.array([rng.choice(BEACONS + NODES, 2, replace=False) for _ in range(links)]).T, axis=0)
    measurement = Measurement(state)
    measurement.index(pairs)
    layout, ages = measurement.layout(np.arange(links)), rng.uniform(0, 0.5, links) if late else None
    ranges = 0.1 * rng.standard_normal(links) - measurement.fit(layout, np.zeros(links), ages).residuals
    return state, lambda: measurement.fit(layout, ranges, ages)


def numerical_jacobian(state, fit):
    columns = []
    for column in range(len(state.vector)):
        before = fit().residuals
        state.vector[column] += 1e-7
        columns.append((before - fit().residuals) / 1e-7 * (column != NOTHING))
        state.vector[column] -= 1e-7
    return np.array(columns).T


def priors(state):
    blocks = np.einsum("ab,ij,n->abijn", [[0.3, 0.1], [0.1, 0.2]], np.eye(state.dimensions) + 0.2, np.ones(NODES))
    return np.r_[0, np.full(state.bias_size - 1, 1e-3)], blocks


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("late", [False, True])
def test_the_slopes_are_the_derivatives(dimensions, late):
    state, fit = scene(dimensions, 30, late)
    expected, found = numerical_jacobian(state, fit), np.zeros((30, len(state.vector)))
    layout = fit().layout
    found[np.arange(30), layout.columns] = layout.slopes
    if late:
        found[np.arange(30), velocity_columns(layout, state)] = -fit().ages * layout.slopes[:-4]
    np.testing.assert_allclose(found[:, 1:], expected[:, 1:], atol=1e-5)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("links", [1, 6, 90])
def test_the_joint_update_is_the_textbook_kalman_update(dimensions, links, late):
    state, fit = scene(dimensions, links, late)
    covariance = JointCovariance(state, 0.0, *priors(state))
    jacobian, prior, before = numerical_jacobian(state, fit), covariance.matrix.copy(), state.vector.copy()
    now, variances = fit(), np.linspace(0.01, 0.03, links)
    gain = prior @ jacobian.T @ np.linalg.inv(jacobian @ prior @ jacobian.T + np.diag(variances))

    np.testing.assert_allclose(covariance.along(now), np.diag(jacobian @ prior @ jacobian.T), rtol=1e-4)
    left, leverage = covariance.correct(now, variances)
    np.testing.assert_allclose(state.vector - before, gain @ now.residuals, atol=1e-5)
    np.testing.assert_allclose(covariance.matrix, prior - gain @ jacobian @ prior, atol=1e-5)
    np.testing.assert_allclose(left, now.residuals - jacobian @ gain @ now.residuals, atol=1e-5)
    assert leverage == pytest.approx(np.trace(jacobian @ gain) / links, rel=0.2)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("links", [1, 90])
def test_blocks_give_the_joint_mean_and_never_claim_more(dimensions, links):
    results = []
    for kind in (JointCovariance, BlockCovariance):
        state, fit = scene(dimensions, links, late=False)
        covariance, before, now = kind(state, 0.0, *priors(state)), state.vector.copy(), fit()
        covariance.along(now)
        covariance.correct(now, np.full(links, 0.01))
        results.append((state.vector - before, covariance.variances()))
    (joint_step, joint_variances), (step, variances) = results
    np.testing.assert_allclose(step, joint_step, atol=0.01)
    assert variances.sum() > 0.9 * joint_variances.sum()


@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_stack_of_matrices_is_inverted(size):
    roots = np.random.default_rng(0).standard_normal((5, size, size + 1))
    matrices = roots @ roots.swapaxes(1, 2)
    np.testing.assert_allclose(inverse(matrices.T).T, np.linalg.inv(matrices), atol=1e-9)
