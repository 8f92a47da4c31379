"""Noise of unit variance on average, symmetric about zero."""

import numpy as np

from sobolab.checks import Array


def draw_noise(kind: str, X: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw `count` rows of noise at the points `X` of the cube."""
    if kind == "heavy-tailed":
        return rng.standard_t(3, (count, len(X))) / np.sqrt(3)
    sd = {"Gaussian": np.ones(len(X)), "unequal-variance": np.exp(1.5 * X[:, 0])}[kind]
    return rng.standard_normal((count, len(X))) * sd / np.sqrt(np.mean(sd**2))
