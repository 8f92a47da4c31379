"""`interpolate`: validate the arguments and dispatch to the solver for the space W^{k,p}(R^d)."""

from functools import partial
from numbers import Real
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from sobolab.checks import Array, validate_points, validate_vector
from sobolab.interpolation import bump
from sobolab.interpolation.general.minimiser import NearMinimiser
from sobolab.interpolation.interpolant import (
    Interpolant,
    NoCertificate,
    ZeroInterpolant,
    compute_separations,
)
from sobolab.interpolation.line.minimiser import LineMinimiser
from sobolab.interpolation.matern import markov
from sobolab.interpolation.matern.kernel import MaternInterpolant
from sobolab.interpolation.methods import (
    GENERAL_SOLVER_SPACES,
    SUPPORTED_SPACES,
    Method,
    has_general_solver,
    select_default_method,
)
from sobolab.interpolation.plane.minimiser import PlaneMinimiser
from sobolab.native.progress import show_progress

_MAX_K = 16
_MAX_COORDINATE = 1e30
_MIN_SEPARATION = 1e-30


@show_progress("interpolating")
def interpolate(
    X: ArrayLike,
    y: ArrayLike,
    k: float = 1,
    p: float = 2.5,
    method: Method | None = None,
    shrink: float = 1.0,
) -> Interpolant:
    """Return f with f(X) = y and a small norm N = sum over |alpha| <= k of |D^alpha f|_p.

    The norm is that of Karhadkar, Sietsema, Needell and Montufar, "Harmful Overfitting in Sobolev
    Spaces", arXiv:2602.00825, 2026. It is taken over all of R^d, so it depends on the units of X.

    Parameters
    ----------
    X, y
        Sites, of shape (n, d) or (n,), and their values. Repeated sites must have equal values.
    k, p
        The space W^{k,p}(R^d), with kp > d.
    method
        "minimiser", for k = 1 and d <= 2; "matern", for p = 2; "general", for k <= 4, d <= 4 and
        p from 1.2 to 30; or "bump", for k <= 3. The default is "minimiser", "matern" or
        "general", whichever applies first.
    shrink
        For method="bump": each radius, as a fraction of half the distance to the nearest other
        site.

    Returns
    -------
    Interpolant
        A callable on points, with `.norm`, `.gamma` (an upper bound on norm / minimum norm,
        computed on demand), and the `.sites` and `.values` that it interpolates.

    Examples
    --------
    >>> f = interpolate([0, 0.3, 1], [1, -0.5, -1], k=1, p=1.25)
    >>> f([0.3, 0.6]).round(3)
    array([-0.5  , -0.539])
    >>> round(f.norm, 4), round(f.gamma, 4)
    (4.5506, 1.0)
    """
    points = validate_points(X)
    sites, values = _deduplicate_sites(points, validate_vector(y, len(points), "y"))
    _validate_scale(sites)
    d = sites.shape[1]
    k = _validate_positive(k, "k")
    p = _validate_positive(p, "p")
    shrink = _validate_positive(shrink, "shrink")
    _validate_space(k, p, d)
    method = method or select_default_method(k, p, d)
    _validate_method(method, k, p, d, shrink)

    if not values.any():
        return ZeroInterpolant(sites, values, k, p)
    if method == "minimiser":
        return (LineMinimiser if d == 1 else PlaneMinimiser)(sites, values, p)
    if method == "matern" and d == 1 and k in markov.SUPPORTED_ORDERS:
        return markov.LineMaternInterpolant(sites, values, int(k))
    if method == "matern":
        return MaternInterpolant(sites, values, k)
    if method == "general":
        return NearMinimiser(sites, values, int(k), p)

    return bump.BumpInterpolant(
        sites, values, int(k), p, shrink, partial(_compute_norm_bound, sites, values, k, p)
    )


def _compute_norm_bound(sites: Array, values: Array, k: float, p: float) -> float:
    """Return the default solver's lower bound on the minimum norm, or raise NoCertificate."""
    if select_default_method(k, p, d := sites.shape[1]) is None:
        raise NoCertificate(
            f"no certificate is available for (k, p, d) = ({k:g}, {p:g}, {d}): gamma needs a "
            f"lower bound on the minimum norm, which is available for {SUPPORTED_SPACES}"
        )
    try:
        return interpolate(sites, values, k, p).lower_bound
    except ValueError as error:
        raise NoCertificate(f"no certificate is available, since {error}") from None


def _validate_positive(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def _validate_space(k: float, p: float, d: int) -> None:
    if p < 1:
        raise ValueError(f"p must be at least 1, not {p:g}")
    if k * p <= d:
        raise ValueError(
            f"kp <= d (k = {k:g}, p = {p:g}, d = {d}): point values in W^(k,p) are defined "
            "only if kp > d, so increase k or p"
        )
    if k > _MAX_K:
        raise ValueError(f"k must be at most {_MAX_K}, not {k:g}")
    if k % 1 and p != 2:
        raise ValueError(f"k must be an integer unless p = 2, not k = {k:g} with p = {p:g}")


def _validate_method(method: str | None, k: float, p: float, d: int, shrink: float) -> None:
    space = f"(k, p, d) = ({k:g}, {p:g}, {d})"
    if method == "minimiser" and select_default_method(k, p, d) != method:
        raise ValueError(f'method="minimiser" needs k = 1 and d <= 2, not {space}')
    if method is None:
        raise ValueError(
            f"no minimiser is available for {space}: there are solvers for {SUPPORTED_SPACES}, "
            f'and method="bump" interpolates in any space with k <= {bump.MAX_ORDER}'
        )
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
    if method == "general" and not has_general_solver(k, p, d):
        raise ValueError(f'method="general" needs {GENERAL_SOLVER_SPACES}, not {space}')
    if method == "matern" and p != 2:
        raise ValueError(f'method="matern" needs p = 2, not {space}')
    if method == "bump" and (k % 1 or k > bump.MAX_ORDER):
        raise ValueError(f'method="bump" needs an integer k of at most {bump.MAX_ORDER}, not {k:g}')
    if shrink > 1:
        raise ValueError(f"shrink must be at most 1, not {shrink:g}: the bumps would overlap")
    if shrink != 1 and method != "bump":
        raise ValueError(f'shrink={shrink:g} applies only to method="bump", not to {method!r}')


def _deduplicate_sites(points: Array, values: Array) -> tuple[Array, Array]:
    """Return copies of `points` and `values` in their original order, without duplicate sites."""
    first_coordinates = np.sort(points[:, 0])
    if (first_coordinates[1:] > first_coordinates[:-1]).all():  # fast path: avoids the lexsort
        return points.copy(), values.copy()
    order = np.lexsort(points.T)
    is_duplicate = (points[order[1:]] == points[order[:-1]]).all(axis=1)
    if (conflicts := np.flatnonzero(is_duplicate & (values[order[1:]] != values[order[:-1]]))).size:
        i, j = order[conflicts[0] : conflicts[0] + 2]
        raise ValueError(
            f"conflicting repeated sites: rows {i} and {j} of X are the same point, "
            f"but y[{i}] = {values[i]} and y[{j}] = {values[j]}"
        )
    unique_indices = np.sort(order[np.r_[True, ~is_duplicate]])
    return points[unique_indices], values[unique_indices]


def _validate_scale(sites: Array) -> None:
    magnitudes = np.abs(sites)
    if magnitudes.max() > _MAX_COORDINATE:
        raise ValueError(
            f"X has a coordinate of magnitude {magnitudes.max():g}, beyond the limit of "
            f"{_MAX_COORDINATE:g}: rescale X"
        )
    # In float64, only coordinates this close to zero can differ by less than _MIN_SEPARATION.
    is_near_zero = (magnitudes > 0) & (magnitudes < _MIN_SEPARATION * 2.0**53)
    if is_near_zero.any() and compute_separations(sites).min() < _MIN_SEPARATION:
        raise ValueError(f"X has distinct sites closer than {_MIN_SEPARATION:g}: rescale X")
