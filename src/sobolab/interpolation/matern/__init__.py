"""Matern interpolation, for p = 2."""
