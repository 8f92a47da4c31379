"""Solvers of (diag(mass) + rho L^order) x = b, for one rho or a regularisation path."""
