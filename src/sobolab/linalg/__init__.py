"""Linear algebra with a graph Laplacian L, in the graph's internal node order.

solve/    (diag(mass) + rho L^order) x = b. See preconditioner_selection.py for the choice of method
factor/   direct factorisations of that matrix
eigen/    the lowest eigenpairs, and full spectra
forms/    v' S^p v and tr S^p, for the smoother S = (I + rho L)^-1
costs     cost models, with which those packages select a method

The other modules multiply by L: `products` and `tiles` for one vector, `chebyshev` for a block of
vectors, and `lanczos` in the Lanczos recurrence.
"""
