"""Eigenvalues and eigenvectors of a Laplacian."""
