"""Laplacian smoothing with automatic selection of rho."""
