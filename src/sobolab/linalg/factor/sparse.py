"""Sparse factorisation of diag(mass) + rho L, with one cached symbolic analysis per graph."""

import weakref

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.factor.result import Factorisation
from sobolab.linalg.factor.supernodes import SymbolicFactorisation

_symbolic_cache: weakref.WeakKeyDictionary[Laplacian, SymbolicFactorisation] = (
    weakref.WeakKeyDictionary()
)


def factor_sparse(L: Laplacian, mass: Array, rho: float) -> Factorisation:
    if L not in _symbolic_cache:  # a race is harmless: both threads compute the same result
        _symbolic_cache[L] = SymbolicFactorisation(L.indptr, L.indices)
    weights = L.weights if L.weights.size else np.ones(len(L.indices))
    return _symbolic_cache[L].factor(mass + rho * L.degree, -rho * weights)
