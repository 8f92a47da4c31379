"""Adaptation of Laplacian smoothing to the intrinsic dimension m of a manifold."""
