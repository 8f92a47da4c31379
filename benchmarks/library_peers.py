"""Library-based replacements for our own factorisation, triangulation, Bessel sums and widths."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.special import kv

from sobolab.checks import Array
from sobolab.interpolation.general.bessel import BesselSum
from sobolab.interpolation.general.expansion import RadialExpansion
from sobolab.interpolation.matern.radial import map_tiles
from sobolab.linalg.factor.result import Factorisation
from sobolab.report.latex.text import format_number


class SuperLuFactorisation:
    """SciPy's SuperLU in symmetric mode. It cannot reuse an ordering between matrices."""

    def __init__(self, indptr: Array, indices: Array) -> None:
        self._indptr, self._indices = indptr, indices

    def factor(self, diagonal: Array, off_diagonal: Array) -> Factorisation:
        matrix, options = self._build_matrix(diagonal, off_diagonal), {"SymmetricMode": True}
        lu = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
        return Factorisation(lu.solve, lambda: lu.U.diagonal())

    def _build_matrix(self, diagonal: Array, off_diagonal: Array) -> sparse.csc_array:
        shape = len(diagonal), len(diagonal)
        matrix = sparse.csc_array((off_diagonal, self._indices, self._indptr), shape)
        return sparse.csc_array(matrix + sparse.diags_array(diagonal))


class QdldlFactorisation(SuperLuFactorisation):
    """QDLDL with AMD. Its `update` would invalidate earlier factors, which callers still use."""

    def factor(self, diagonal: Array, off_diagonal: Array) -> Factorisation:
        import qdldl

        solver = qdldl.Solver(self._build_matrix(diagonal, off_diagonal))
        return Factorisation(
            lambda b: np.apply_along_axis(solver.solve, 0, b), lambda: solver.factors()[1]
        )


class CholmodFactorisation(SuperLuFactorisation):
    """CHOLMOD's supernodal factorisation through CVXOPT, with one AMD ordering per pattern."""

    _ordering = None

    def factor(self, diagonal: Array, off_diagonal: Array) -> Factorisation:
        from cvxopt import amd, cholmod, matrix, spmatrix

        lower = sparse.tril(self._build_matrix(diagonal, off_diagonal), format="coo")
        A = spmatrix(matrix(lower.data), *(matrix(x.astype(np.int64)) for x in lower.coords))
        if self._ordering is None:
            self._ordering = amd.order(A)
        cholmod.options["nmethods"] = 1  # use the given ordering
        cholmod.numeric(A, factor := cholmod.symbolic(A, p=self._ordering))

        def solve(b: Array) -> Array:
            cholmod.solve(factor, x := matrix(np.asfortranarray(b, float)))
            return np.asarray(x).reshape(b.shape)

        return Factorisation(solve, lambda: np.ravel(cholmod.diag(factor)) ** 2)


def triangulate_with_qhull(points: Array, boundary: Array) -> Array:
    return Delaunay(points).simplices.astype(np.int64)


class ScipyBesselSum(BesselSum):
    """Two calls of `scipy.special.kv` per pair, then the same recurrence, on all threads."""

    def __init__(self, sites: Array, nu: float, length: float, expansion: RadialExpansion) -> None:
        super().__init__(sites, nu, length, expansion)
        self._tile_size //= 16  # NumPy's temporaries then stay in the cache

    def __call__(self, points: Array, coefficients: Array) -> Array:
        def evaluate_tile(rows: slice) -> Array:
            return self._feature_matrix @ (coefficients @ self._compute_features(points[rows]))

        return np.hstack(list(map_tiles(evaluate_tile, len(points), self._tile_size)))

    def _sum_features_per_pair(self, points: Array, weights: Array) -> Array:
        return np.einsum("fsp,rfp->rsp", self._compute_features(points), weights)

    def _compute_features(self, points: Array) -> Array:
        """Return the (feature, site, point) values of x^gamma r^mu K_mu(r)."""
        _, orders, limits_at_zero, base = self._recurrence
        parents, axes, monomial_indices, order_indices = self._features
        offsets = points.T[:, None] / self.length - self._sites.T[..., None]
        squared = (offsets**2).sum(axis=0)
        monomials = [np.ones_like(squared)]
        for parent, axis in zip(parents[1:], axes[1:], strict=True):
            monomials.append(monomials[parent] * offsets[axis])
        g, r = np.empty((len(orders), *squared.shape)), np.sqrt(squared)
        with np.errstate(all="ignore"):
            for i in (base, base + 1):
                g[i] = r ** orders[i] * kv(orders[i], r)
            for i in range(base + 1, len(orders) - 1):
                g[i + 1] = squared * g[i - 1] + 2 * orders[i] * g[i]
            for i in range(base, 0, -1):
                g[i - 1] = (g[i + 1] - 2 * orders[i] * g[i]) / squared
        g[:, squared == 0] = limits_at_zero[:, None]
        return np.array(monomials)[monomial_indices] * g[order_indices]


def make_scipy_radial_filler(nu: float) -> Callable[..., None]:
    """Return a replacement for `radial._fill_radial_matrices`, for a table of c r^nu K_nu(r)."""
    limit_at_zero = 2 ** (nu - 1) * math.gamma(nu)

    def fill_matrices(
        table: Array, A: Array, B: Array, out: Array, is_triangular: bool, start: int, stop: int
    ) -> None:
        for a, b, block in zip(A, B, out, strict=True):
            for row in range(start, stop, 64):
                rows, first = slice(row, min(row + 64, stop)), row * is_triangular
                r = cdist(a[rows], b.T[first:])
                with np.errstate(invalid="ignore"):
                    values = np.where(r > 0, r**nu * kv(nu, r), limit_at_zero)
                block[rows, first:] = table[0, 0] / limit_at_zero * values

    return fill_matrices


_FONT_PATH = Path(matplotlib.get_data_path(), "fonts/ttf/cmr10.ttf")
_FONT = FontProperties(fname=_FONT_PATH, size=10, math_fontfamily="cm")


@cache
def measure_with_matplotlib(text: str, is_math: bool = False) -> float:
    """Return the width in ems, from Matplotlib's copy of Computer Modern and its mathtext."""
    return text_to_path.get_text_width_height_descent(text, _FONT, is_math)[0] / 10


def measure_number_with_matplotlib(formatted: str) -> float:
    return measure_with_matplotlib(f"${format_number(formatted)}$", True) if formatted else 0
