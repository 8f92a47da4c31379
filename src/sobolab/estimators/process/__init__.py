"""Gaussian process regression with a Matern kernel and a length scale for each feature."""
