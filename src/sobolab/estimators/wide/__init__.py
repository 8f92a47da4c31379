"""Regression on over 64 features: Laplacian smoothing, blended with ridge regression."""
