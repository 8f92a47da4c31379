"""The sparse factorisation and its ordering, compared with dense NumPy results and SuperLU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import splu

from benchmarks import families
from sobolab.linalg.eigen.dense_products import combine_rows, compute_inner_products
from sobolab.linalg.factor.supernodes import SymbolicFactorisation


def sample_symmetric_matrix(rng):
    """Sample any density, with duplicate, hub and isolated nodes to cover each branch of AMD."""
    n = rng.integers(1, 200)
    is_adjacent = rng.random((n, n)) < rng.choice([0, 0.5 / n, 2 / n, 6 / n, 0.3, 1])
    is_adjacent[: rng.integers(2)] = True
    source_nodes = rng.integers(n, size=n + rng.integers(n))
    upper = np.triu(is_adjacent[source_nodes][:, source_nodes], 1) * rng.normal(
        size=(len(source_nodes),) * 2
    )
    return upper + upper.T


@pytest.mark.parametrize("seed", range(60))
def test_sparse_factor_matches_dense_determinant_and_solution(seed):
    rng = np.random.default_rng(seed)
    dense = sample_symmetric_matrix(rng)
    off_diagonal, n = sparse.csr_array(dense), len(dense)
    symbolic = SymbolicFactorisation(off_diagonal.indptr, off_diagonal.indices)
    assert sorted(symbolic.order) == list(range(n))
    for margin in (0.1, 50):  # reuse the symbolic factorisation
        diagonal = abs(dense).sum(axis=1) + margin
        factor, A = symbolic.factor(diagonal, off_diagonal.data), dense + np.diag(diagonal)
        assert np.log(factor.get_pivots()).sum() == pytest.approx(np.linalg.slogdet(A)[1])
        for b in (rng.normal(size=n), rng.normal(size=(n, 3)), rng.normal(size=(9, n)).T):
            assert_allclose(factor.solve(b), np.linalg.solve(A, b), atol=1e-10)


@pytest.mark.parametrize("family", families.FAMILIES)
def test_amd_fill_in_is_within_20_percent_of_superlu(family):
    W = families.build_adjacency(family, 4000)
    panels = SymbolicFactorisation(W.indptr, W.indices).panels
    heights, widths = np.diff(panels.row_starts), np.diff(panels.column_starts)
    A = sparse.csc_array(sparse.diags_array(W.sum(axis=1) + 1) - W)
    superlu_entry_count = splu(A, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).L.nnz
    assert (heights * widths - widths * (widths - 1) // 2).sum() < 1.2 * superlu_entry_count


@pytest.mark.parametrize("length", [1, 2, 5, 9001])
def test_dense_products_match_numpy(length, rng):
    a = rng.normal(size=(3, length))
    b = rng.normal(size=(5, length))
    coefficients = rng.random((5, 3)).T
    assert_allclose(compute_inner_products(a, b), a @ b.T, atol=1e-10)
    assert_allclose(
        combine_rows(coefficients, b, np.full_like(a, np.nan)), coefficients @ b, atol=1e-12
    )
    assert_allclose(
        combine_rows(coefficients, b, a.copy(), beta=1.0), a + coefficients @ b, atol=1e-12
    )
