"""The survey's model, range = distance + offset + both radios' delays + error, and its robust fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from mdskf_ros.core.arrays import Floats
from mdskf_ros.offline.survey.network import Network

# An error is normal, or else from a wide tail. Walls only lengthen a link, so the long tail holds about a fifth of
# all links and the short one a hundredth. The heights are relative to the normal peak; the width is in deviations.
_LONG_TAIL = 0.1
_SHORT_TAIL = 0.005
_TAIL_WIDTH = 4.0

_OFFSET_PRIOR = 10.0  # Times the first guess of the noise: half a metre on UWB.
_DELAY_PRIOR = 0.5**0.5  # Times the noise: a link's two radios add as much error as its path does.
_HEIGHT_PRIOR = 5.0  # m about the known heights. It matters only where ranges say nothing of a height.
_NOISE_PRIOR_LINKS = 2.0  # The first guess of the noise counts as this many spare links.
_DENSE_UNKNOWNS = 200


@dataclass(frozen=True)
class Layout:
    """Positions (n, d), the offset of every range, each radio's delay (n,), and the deviation of a clear link."""

    positions: Floats
    offset: float
    delays: Floats
    noise: float

    @classmethod
    def at(cls, positions: Floats, noise: float) -> Layout:
        return cls(positions, 0.0, np.zeros(len(positions)), noise)

    @property
    def link_error(self) -> float:
        """The deviation of a clear link with its radios' delays."""
        return self.noise * (1 + 2 * _DELAY_PRIOR**2) ** 0.5


def loss(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """For errors in deviations: minus the log likelihood, the weight in least squares, and the chance of no tail."""
    height = np.where(scores > 0, _LONG_TAIL, _SHORT_TAIL)
    squares = scores**2
    falloff = 1 / (1 + squares / _TAIL_WIDTH**2)
    peak = np.exp(-0.5 * np.minimum(squares, 200.0))
    density = peak + height * falloff
    clear = peak / density
    return np.log((1 + height) / density), clear + (1 - clear) * falloff * (2 / _TAIL_WIDTH**2), clear


def residuals(network: Network, layout: Layout) -> Floats:
    """How much longer each link's range is than the layout has it."""
    a, b = network.sources, network.targets
    distances = np.linalg.norm(layout.positions[a] - layout.positions[b], axis=1)
    return network.ranges - distances - layout.offset - layout.delays[a] - layout.delays[b]


def deviations(network: Network, layout: Layout) -> Floats:
    return np.sqrt(layout.noise**2 + network.variances)


def clear_chances(network: Network, layout: Layout) -> Floats:
    """The chance that each link is clear: neither blocked nor wild."""
    return loss(residuals(network, layout) / deviations(network, layout))[2]


def cost(network: Network, layout: Layout) -> float:
    """Minus the log posterior, comparable between layouts of one noise."""
    errors, weights = _priors(network, layout)
    links = loss(residuals(network, layout) / deviations(network, layout))[0]
    return float(network.shares @ links + 0.5 * weights @ errors**2)


def offset_prior(network: Network) -> float:
    """The standard deviation of the offset before any range."""
    return _OFFSET_PRIOR * network.noise


def jacobian(network: Network, positions: Floats) -> sparse.csr_matrix:
    """Each range's slope by the coordinates (n·d, zero where known), the delays (n) and the offset."""
    count, dimensions = positions.shape
    a, b = network.sources[:, None], network.targets[:, None]
    lines = positions[network.sources] - positions[network.targets]
    lines /= np.maximum(np.linalg.norm(lines, axis=1, keepdims=True), 1e-9)
    free, axes, size = np.isnan(network.known), np.arange(dimensions), positions.size
    slopes = np.hstack((lines * free[network.sources], -lines * free[network.targets], np.ones((len(a), 3))))
    columns = np.hstack((a * dimensions + axes, b * dimensions + axes, size + a, size + b, 0 * a + size + count))
    starts = np.arange(len(a) + 1) * slopes.shape[1]
    return sparse.csr_matrix((slopes.ravel(), columns.ravel(), starts), shape=(len(a), size + count + 1))


def normal_equations(network: Network, layout: Layout) -> tuple[sparse.spmatrix, Floats, Floats]:
    """The ranges' information on the unknowns, the priors' (a diagonal), and the downhill slope of the cost."""
    errors, spreads = residuals(network, layout), deviations(network, layout)
    roots = np.sqrt(network.shares * loss(errors / spreads)[1]) / spreads
    slopes = jacobian(network, layout.positions)
    slopes.data *= np.repeat(roots, np.diff(slopes.indptr))
    across = slopes.T
    prior_errors, prior_weights = _priors(network, layout)
    return across @ slopes, prior_weights, across @ (roots * errors) + prior_weights * prior_errors


def refine(network: Network, layout: Layout, steps: int = 40, tolerance: float = 1e-4) -> Layout:
    """The nearest minimum of the cost, by Levenberg-Marquardt. The damping also holds a frame that nothing pins."""
    size, current, damping = layout.positions.size, cost(network, layout), 1e-4
    for _ in range(steps):
        information, prior_weights, slope = normal_equations(network, layout)
        while True:
            step = solve_positive(information, prior_weights + damping / layout.noise**2, slope)
            positions = layout.positions + step[:size].reshape(layout.positions.shape)
            trial = Layout(positions, layout.offset + step[-1], layout.delays + step[size:-1], layout.noise)
            gain = current - cost(network, trial)
            if gain >= 0:
                break
            damping *= 30
            if damping > 1e3:
                return layout
        layout, current, damping = trial, current - gain, max(damping / 10, 1e-9)
        if gain < tolerance * len(positions):
            break
    return layout


def anneal(network: Network, layout: Layout) -> Layout:
    """Refine a rough layout, taking its errors for noise at first, and narrowing down to `layout.noise`."""
    wanted, noise = layout.noise, 2 * float(np.median(np.abs(residuals(network, layout))))
    while noise > 1.5 * wanted:
        layout = refine(network, replace(layout, noise=noise), steps=8, tolerance=1e-2)
        noise /= 2.5
    return refine(network, replace(layout, noise=wanted), tolerance=1e-3)


def learn_noise(network: Network, layout: Layout) -> Layout:
    """The layout at the noise that its clear links show, allowing for how many of them the fit uses up."""
    for _ in range(20):
        scores = residuals(network, layout) / deviations(network, layout)
        clear = network.shares * loss(scores)[2]
        squares = layout.noise**2 * (clear @ scores**2) + layout.delays @ layout.delays / _DELAY_PRIOR**2
        spare = max(clear.sum() - unknowns(network) - 1, 0.0)
        noise = np.sqrt((squares + _NOISE_PRIOR_LINKS * network.noise**2) / (spare + _NOISE_PRIOR_LINKS))
        settled = abs(noise / layout.noise - 1) < 0.02
        layout = refine(network, replace(layout, noise=float(noise)))
        if settled:
            break
    return layout


def unknowns(network: Network) -> int:
    """How many links it takes to fix the positions."""
    return int(np.isnan(network.known).sum()) - network.free_motions


def solve_positive(matrix: sparse.spmatrix, diagonal: Floats, values: Floats) -> Floats:
    """Solve the system whose positive definite matrix is the sum of `matrix` and `diagonal`."""
    if len(values) <= _DENSE_UNKNOWNS:
        return np.linalg.solve(matrix.toarray() + np.diag(diagonal), values)
    options, matrix = {"SymmetricMode": True}, (matrix + sparse.diags(diagonal)).tocsc()
    return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options).solve(values)


def _priors(network: Network, layout: Layout) -> tuple[Floats, Floats]:
    """How far each unknown is below its prior mean, and the prior's weight."""
    errors, weights = np.zeros((2, *layout.positions.shape))
    if errors.shape[1] == 3:
        free = np.isnan(network.known[:, 2])
        errors[free, 2] = np.nanmean(network.known[:, 2]) - layout.positions[free, 2]
        weights[free, 2] = _HEIGHT_PRIOR**-2
    delay_weights = np.full(len(errors), (_DELAY_PRIOR * layout.noise) ** -2)
    return (
        np.concatenate((errors.ravel(), -layout.delays, [-layout.offset])),
        np.concatenate((weights.ravel(), delay_weights, [offset_prior(network) ** -2])),
    )
