"""The cheapest direct factorisation of diag(mass) + rho L."""

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import is_banded_factor_cheapest
from sobolab.linalg.factor.banded import factor_banded
from sobolab.linalg.factor.forest import factor_forest
from sobolab.linalg.factor.result import Factorisation

# At very large rho the matrix is numerically singular. Adding this fraction of rho * degree to the
# diagonal keeps the pivots positive, and the outer iteration removes the perturbation.
_REGULARISATION = 1e-13


def factor_system(
    L: Laplacian, mass: Array, rho: float, regularisation: float = _REGULARISATION
) -> Factorisation:
    mass = mass + regularisation * rho * L.degree
    if L.is_forest:
        return factor_forest(L, mass, rho)
    if is_banded_factor_cheapest(L):
        return factor_banded(L, mass, rho)
    from sobolab.linalg.factor.sparse import factor_sparse  # imports scipy.linalg: 0.2 s

    return factor_sparse(L, mass, rho)
