"""The base class of interpolants: evaluation, the Sobolev norm, and the optimality certificate."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from sobolab.checks import Array, validate_points
from sobolab.native.progress import show_progress


class NoCertificate(ValueError):
    """No lower bound on the minimum norm is available, so gamma cannot be computed."""


class Interpolant(ABC):
    """A function on R^d with f(sites) = values, and its norm in W^{k,p}(R^d).

    Subclasses work with `_scaled_values`, which is values / max |values|, so that p-th powers do
    not overflow.
    """

    method: ClassVar[str]

    def __init__(self, sites: Array, values: Array, k: float, p: float) -> None:
        self.sites, self.values, self.k, self.p = sites, values, k, p
        self._scale = float(np.abs(values).max())
        self._scaled_values = values / (self._scale or 1.0)

    @show_progress("evaluating")
    def __call__(self, X: ArrayLike) -> Array:
        """Evaluate the interpolant at each row of X."""
        points, d = validate_points(X), self.sites.shape[1]
        if points.shape[1] != d:
            raise ValueError(f"X must have shape (m, {d}) to match the sites, not {np.shape(X)}")
        return self._scale * self._evaluate(points)

    def __repr__(self) -> str:
        n, d = self.sites.shape
        return f"<{self.method} interpolant of {n} sites in W^({self.k:g},{self.p:g})(R^{d})>"

    @cached_property
    @show_progress("integrating the norm")
    def seminorms(self) -> Array:
        """|D^alpha f|_p for each |alpha| <= k, in the order of `list_derivative_axes`."""
        return self._scale * self._compute_seminorms()

    @property
    def norm(self) -> float:
        """The sum of the seminorms."""
        return float(self.seminorms.sum())

    @cached_property
    @show_progress("certifying the norm")
    def lower_bound(self) -> float:
        """A lower bound on the W^{k,p}(R^d) norm of every interpolant of the same data."""
        return self._scale * float(self._compute_lower_bound())

    @property
    def gamma(self) -> float:
        """An upper bound on norm / minimum norm. Raises NoCertificate without a lower bound."""
        return max(self.norm / self.lower_bound, 1.0) if self._scale else 1.0

    @abstractmethod
    def _evaluate(self, points: Array) -> Array: ...

    @abstractmethod
    def _compute_seminorms(self) -> Array: ...

    @abstractmethod
    def _compute_lower_bound(self) -> float: ...


class ZeroInterpolant(Interpolant):
    """The zero function, which is the minimiser in every space when all values are zero."""

    method = "minimiser"

    def _evaluate(self, points: Array) -> Array:
        return np.zeros(len(points))

    def _compute_seminorms(self) -> Array:
        return np.zeros(1)

    def _compute_lower_bound(self) -> float:
        return 0.0


def compute_hoelder_bound(seminorms: Array, multipliers: Array) -> float:
    """Bound the minimum norm from below, given the exact minimiser f of sum w_alpha a_alpha^p.

    `seminorms` are f's a_alpha, and `multipliers` m are any multiple of w_alpha a_alpha^(p-1). For
    any interpolant g, f's Euler-Lagrange equation and Hoelder's inequality give
    m . a(f) <= m . a(g) <= max(m) N(g).
    """
    return float(multipliers @ seminorms / multipliers.max())


def compute_separations(sites: Array | KDTree) -> Array:
    """Return delta_i, the distance from each site to its nearest neighbour (inf, if n = 1)."""
    tree = sites if isinstance(sites, KDTree) else KDTree(sites)
    return tree.query(tree.data, k=[2])[0][:, 0]
