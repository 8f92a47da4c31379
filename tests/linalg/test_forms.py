import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sobolab import knn_graph, radius_graph
from sobolab.linalg import costs
from sobolab.linalg.chebyshev import ChebyshevRecurrence, estimate_spectral_bound
from sobolab.linalg.forms import polynomial
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.linalg.forms.quadrature import LanczosForms
from sobolab.linalg.products import apply_laplacian
from sobolab.linalg.row_differences import build_row_differences


@pytest.fixture(params=["unit weights", "weighted"])
def graph(request, rng):
    X = rng.uniform(size=(300, 2))
    return radius_graph(X, 0.1) if request.param == "unit weights" else knn_graph(X, 5)


def compute_dense_forms(graph, vectors, rhos, powers):
    values, basis = dense_reference.compute_eigenpairs(graph)
    energy = (basis[graph.order].T @ vectors) ** 2
    return [[(1 + rho * values) ** -p @ energy for p in powers] for rho in rhos]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chebyshev_recurrence_matches_dense_reference(graph, dtype, rng):
    (values, basis), vectors = dense_reference.compute_eigenpairs(graph), rng.normal(size=(300, 9))
    basis, high = basis[graph.order], values[-1] + 1
    polynomials = np.polynomial.chebyshev.chebvander(2 * values / high - 1, 9)
    product, moments = ChebyshevRecurrence(graph.inner, dtype)(vectors, 0.0, high, 5)
    assert_allclose(product, basis * polynomials[:, 5] @ basis.T @ vectors, atol=1e-5)
    assert_allclose(moments, polynomials.T @ (basis.T @ vectors) ** 2, atol=1e-3)


@pytest.mark.parametrize(("n", "d"), [(16, 1), (1203, 1), (1200, 2)])
def test_row_differences_give_the_product_with_fewer_entries(n, d, rng):
    L = radius_graph(rng.random((n, d)), (12 / n) ** (1 / d)).inner
    assert build_row_differences(L, float).indptr[-1] < 0.65 * len(L.indices)
    vectors = rng.normal(size=(n, 5))
    product, _ = ChebyshevRecurrence(L, float)(vectors, -1.0, 1.0, 1)
    assert_allclose(product, L.build_matrix() @ vectors, atol=1e-12)


def test_apply_laplacian_matches_scipy(graph, rng):
    x, out = rng.normal(size=(2, 300))
    energy = apply_laplacian(graph.inner, 1, x, out)
    assert_allclose([*out, energy], [*(graph.inner.build_matrix() @ x), x @ out], atol=1e-12)


def test_lanczos_forms_meet_rtol(graph, rng):
    vectors, rhos = rng.normal(size=(300, 3)), np.array([0, 0.1, 5])
    actual = LanczosForms(graph.inner, rhos, [1, 4], 1e-3)(vectors)
    assert_allclose(actual, compute_dense_forms(graph, vectors, rhos, [1, 4]), rtol=1e-3)


@pytest.mark.parametrize("accuracy", [1e-6, 1e-10])
def test_quadratic_forms_match_dense_reference(graph, accuracy, rng):
    vectors, rhos = rng.normal(size=(300, 37)), np.array([0, 0.1, 5, 1e7])
    actual = QuadraticForms(graph.inner, rhos, [1, 2, 5], accuracy, 37)(vectors)
    assert_allclose(
        actual, compute_dense_forms(graph, vectors, rhos, [1, 2, 5]), atol=1000 * accuracy
    )


@pytest.mark.parametrize("rho", [100, 1000, 5000])
def test_stiff_polynomial_forms_limit_rounding_error(rho, monkeypatch, rng):
    monkeypatch.setattr(costs, "has_cheap_structured_factor", lambda L: False)
    monkeypatch.setattr(costs, "MULTIGRID_COST_ITERATIONS", 1e9)
    graph, vectors = knn_graph(rng.random((500, 3)), 8), 1 + rng.random((500, 3))
    forms = QuadraticForms(graph.inner, rhos := np.array([rho], float), [6], 1e-6, 64)
    assert forms.plan.uses_polynomial.all()
    assert_allclose(forms(vectors), compute_dense_forms(graph, vectors, rhos, [6]), rtol=1e-3)


def test_quadratic_forms_on_banded_graph_match_dense_reference(rng):
    graph, vectors = knn_graph(rng.uniform(size=300), 8), rng.normal(size=(300, 21))
    rhos = np.array([0.01, 1e4, 1e9])
    actual = QuadraticForms(graph.inner, rhos, [1, 2, 4], 1e-9, 21)(vectors)
    assert_allclose(actual, compute_dense_forms(graph, vectors, rhos, [1, 2, 4]), rtol=1e-6)


def test_stiff_forms_on_planar_graph_use_sparse_factor_and_match_superlu(rng):
    L, vectors = knn_graph(rng.random((5000, 2)), 8).inner, rng.normal(size=(5000, 3))
    forms = QuadraticForms(L, np.array([0.01, 300]), [2], 1e-11, vector_count=999)
    assert not costs.is_banded_factor_cheapest(L)
    assert list(forms.plan.uses_factor) == [False, True]
    for rho, (actual,) in zip(forms.rhos, forms(vectors), strict=True):
        smoothed = spsolve((sparse.eye_array(L.n) + rho * L.build_matrix()).tocsc(), vectors)
        assert_allclose(actual, np.sum(smoothed**2, axis=0), rtol=1e-9)


def test_spectral_bound_is_tight_upper_bound(graph):
    assert (
        1
        <= estimate_spectral_bound(graph.inner) / dense_reference.compute_eigenvalues(graph)[-1]
        < 1.25
    )


def test_polynomial_forms_recover_from_underestimated_bound(graph, monkeypatch, rng):
    monkeypatch.setattr(polynomial, "estimate_spectral_bound", lambda L: 0.9 * L.degree.max())
    vectors, rhos = rng.normal(size=(300, 2)), np.array([3.0])
    actual = polynomial.PolynomialForms(graph.inner, rhos, np.array([2]), 1, 1e-9, float)(vectors)
    assert_allclose(actual, compute_dense_forms(graph, vectors, rhos, [2]), rtol=1e-6)
