"""The alternative hypotheses against which the power of every test is measured."""

import numpy as np

from sobolab.checks import Array
from sobolab.designs.signals import evaluate_first_axis_cosine

COSINE_INDEX = 2  # one full period along the first axis


def build_alternatives(X: Array) -> tuple[Array, Array]:
    """Return a cosine of unit mean square, and amplitudes from 0 to where power is near 1."""
    n, d = X.shape
    return evaluate_first_axis_cosine(X, COSINE_INDEX), np.linspace(0, 1, 7) * (6 + d) / np.sqrt(n)
