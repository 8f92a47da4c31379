"""The worst-case risk of a linear smoother S over a Sobolev ball, for random designs.

Let the columns of Phi be the cosines of lowest frequency omega, each scaled by omega^-s. The unit
ball of H^s is then the unit ball of coefficients, and the worst squared bias is the top eigenvalue
of B = E[Phi' (I - S)' (I - S) Phi] / n. The mean over designs must come before the eigenvalue: for
d >= 2s, a narrow spike has an arbitrarily small norm, so one design's supremum is infinite.

With finitely many designs, the top eigenvalue of their mean is biased upwards. The Rayleigh
quotient of an eigenvector on a design that was held out from it is biased downwards.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import eigh

from sobolab.checks import Array, require_memory, validate_count, validate_points
from sobolab.designs.signals import compute_frequencies
from sobolab.native.progress import show_progress

# The cosines of the cube satisfy the Neumann condition, so they span H^s only for s < 3/2. Above
# that, the basis is the cosines of a cube with this half-width.
_EXTENDED_HALF_WIDTH = 1.25
_PROBE_COUNT = 128
_MAX_BASIS_SIZE = 5000


class SobolevBasis:
    """The `size` non-constant cosines of lowest frequency, each with unit norm in H^s."""

    def __init__(self, d: int, size: int, smoothness: float = 1) -> None:
        self._half_width = 1 if smoothness < 1.5 else _EXTENDED_HALF_WIDTH
        indices = np.zeros((1, 0), int)
        for _ in range(d):
            rows, last = np.divmod(np.arange(len(indices) * (size + 1)), size + 1)
            squared_norms = (indices**2).sum(axis=1)[rows] + last**2
            lowest = np.argsort(squared_norms, kind="stable")[: size + 1]
            indices = np.column_stack([indices[rows[lowest]], last[lowest]])
        self.indices = indices[1:]
        frequencies = compute_frequencies(self.indices) / self._half_width
        self.amplitudes = frequencies**-smoothness / self._half_width ** (d / 2)

    def __call__(self, X: Array) -> Array:
        """Return Phi, with shape (point, cosine)."""
        values = np.tile(self.amplitudes, (len(X), 1))
        for x, indices in zip(X.T, self.indices.T, strict=True):
            orders = np.arange(indices.max() + 1)
            cosines = np.cos(np.outer(np.pi / 2 * (x / self._half_width + 1), orders))
            values *= (np.where(orders, np.sqrt(2), 1) * cosines)[:, indices]
        return values


def compute_bias_matrix(signals: Array, smoothed: Array) -> Array:
    """Return one design's term of B, given Phi and S Phi."""
    errors = signals - smoothed
    return errors.T @ errors / len(errors)


def bracket_worst_bias(matrices: Array) -> tuple[Array, Array, Array]:
    """Return each design's term of the lower and of the upper estimate, and the top eigenvector.

    `matrices` has shape (design, cosine, cosine). The estimates are the means of their terms. With
    one design, the lower estimate is the trivial bound 0.
    """

    def find_top_eigenvector(matrix: Array) -> Array:
        return eigh(matrix, subset_by_index=[len(matrix) - 1] * 2)[1][:, 0]

    pooled_vector = find_top_eigenvector(total := matrices.sum(axis=0))
    lower_terms = np.zeros(len(matrices))
    for index, matrix in enumerate(matrices if len(matrices) > 1 else ()):
        vector = find_top_eigenvector(total - matrix)
        lower_terms[index] = vector @ matrix @ vector
    return lower_terms, matrices @ pooled_vector @ pooled_vector, pooled_vector


@dataclass(frozen=True)
class WorstCaseRisk:
    """The result of `compute_worst_case_risk`."""

    lower: float
    upper: float
    variance: float
    standard_error: float
    signal: Callable[[Array], Array] = field(repr=False)


@show_progress("computing the worst case")
def compute_worst_case_risk(
    smoother: Callable[[Array, Array], Array],
    designs: Iterable[Array],
    *,
    M: float = 1.0,
    smoothness: float = 1,
    sigma: float = 1.0,
    basis_size: int = 400,
    rng: np.random.Generator | int = 0,
) -> WorstCaseRisk:
    """Bracket a linear smoother's worst-case risk over a ball of the Sobolev space H^s.

    The risk is the mean squared error at the design points, averaged over noise and designs.

    Parameters
    ----------
    smoother
        ``smoother(X, Y)`` returns the fitted values at the points X, of shape (n, d), for each
        column of Y, of shape (n, m). It must be linear in Y.
    designs
        Two or more independent samples of points in [-1, 1]^d, from any one distribution. More
        designs give a narrower bracket.
    M
        The radius of the ball. For s = 1 the ball holds the functions of mean 0 whose squared
        gradient has a mean of at most M^2 on the cube. In general, it bounds the sum of
        omega^2s c^2 over the cosine coefficients c by M^2. For s >= 3/2 the coefficients are those
        of an extension to [-1.25, 1.25]^d, so that no boundary condition is imposed.
    smoothness
        The order s, which may be fractional.
    sigma
        The standard deviation of the noise.
    basis_size
        The number of cosines, up to 5,000. If the worst signal needs more, the call fails.
    rng
        A generator or seed for the probe vectors that estimate the variance.

    Returns
    -------
    WorstCaseRisk
        `lower` and `upper` are estimates of the risk, biased downwards and upwards. Both include
        `variance`, and have a sampling error of about `standard_error`. `signal(X)` evaluates
        the worst function.

    Examples
    --------
    The sample mean misses the slowest cosine, whose mean square is M^2 / (pi / 2)^2 = 0.405.

    >>> designs = np.random.default_rng(0).uniform(-1, 1, (8, 2000, 1))
    >>> risk = compute_worst_case_risk(lambda X, Y: 0 * Y + Y.mean(axis=0), designs)
    >>> print(f"{risk.lower:.1f} {risk.upper:.1f}")
    0.4 0.4
    """
    samples = [validate_points(X) for X in designs]
    size = validate_count(basis_size, "basis_size", max_value=_MAX_BASIS_SIZE)
    _validate_problem(samples, M, smoothness, sigma)
    n, d = max(map(len, samples)), samples[0].shape[1]
    require_memory(
        8.0 * size * (len(samples) * size + 6 * n),
        f"A basis of {size:,} cosines on {len(samples):,} designs of {n:,} points",
        "reduce basis_size",
    )
    basis, rng = SobolevBasis(d, size, smoothness), np.random.default_rng(rng)
    matrices, variances = np.empty((len(samples), size, size)), np.empty(len(samples))
    for index, X in enumerate(samples):
        signals, probes = basis(X), rng.choice([-1.0, 1.0], (len(X), _PROBE_COUNT))
        smoothed = _apply_linear_smoother(smoother, X, np.hstack([signals, probes]))
        matrices[index] = M**2 * compute_bias_matrix(signals, smoothed[:, :size])
        variances[index] = sigma**2 * np.mean(smoothed[:, size:] ** 2)

    lower_terms, upper_terms, vector = bracket_worst_bias(matrices)
    risks = upper_terms + variances
    # An omitted cosine could add up to its own mean square to the bias.
    may_be_truncated = (M * basis.amplitudes[-1]) ** 2 > 0.05 * risks.mean() > 0
    if may_be_truncated and np.sum(vector[size * 3 // 4 :] ** 2) > 0.25:
        raise ValueError(
            f"the worst signal is among the highest frequencies of basis_size={size}, so the true "
            "one may be beyond them: increase basis_size"
        )
    return WorstCaseRisk(
        lower=float(np.mean(lower_terms + variances)),
        upper=float(risks.mean()),
        variance=float(variances.mean()),
        standard_error=float(risks.std(ddof=1) / np.sqrt(len(risks))),
        signal=lambda X: M * basis(validate_points(X)) @ vector,
    )


def _validate_problem(samples: list[Array], M: float, smoothness: float, sigma: float) -> None:
    if len(samples) < 2:
        raise ValueError(f"designs must hold at least 2 samples of points, got {len(samples)}")
    if len(dimensions := {X.shape[1] for X in samples}) > 1:
        raise ValueError(f"designs must share one dimension, got {sorted(dimensions)}")
    if (extent := max(abs(X).max() for X in samples)) > 1:
        raise ValueError(f"designs must lie in [-1, 1]^d, but a coordinate has size {extent:g}")
    if not (0 < M < np.inf and 0 < smoothness < np.inf and 0 <= sigma < np.inf):
        raise ValueError(
            "M and smoothness must be positive, sigma non-negative, and all finite; got "
            f"{M=}, {smoothness=}, {sigma=}"
        )


def _apply_linear_smoother(smoother: Callable[[Array, Array], Array], X: Array, Y: Array) -> Array:
    """Return S Y. One more column, a combination of two others, tests that S is linear."""
    Y = np.column_stack([Y, 3 * Y[:, 0] - 2 * Y[:, -1]])
    smoothed = np.asarray(smoother(X, Y), float)
    if smoothed.shape != Y.shape or not np.isfinite(smoothed).all():
        raise ValueError(
            f"smoother(X, Y) must return finite values in the shape of Y, {Y.shape}; "
            f"got shape {smoothed.shape}"
        )
    expected = 3 * smoothed[:, 0] - 2 * smoothed[:, -2]
    if np.linalg.norm(smoothed[:, -1] - expected) > 1e-4 * np.linalg.norm(Y[:, -1]):
        raise ValueError("smoother(X, Y) must be linear in Y, so its tuning cannot depend on Y")
    return smoothed[:, :-1]
