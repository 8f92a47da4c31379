"""Responses: the target plus sub-Gaussian noise, transformed from a sample's normal noise."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from sobolab.checks import Array
from sobolab.studies.overfitting.cases import evaluate_target


def _transform_to_skewed(normal: Array) -> Array:
    """Map standard normal values to standardised Beta(1, 4) values, whose skewness is 1.05."""
    return (1 - ndtr(-normal) ** (1 / 4) - 1 / 5) / np.sqrt(2 / 75)


# Each maps standard normal values to a distribution with mean 0 and variance 1.
NOISE_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "gaussian": np.asarray,
    "skewed": _transform_to_skewed,
    "two-point": np.sign,
}


def compute_responses(
    data: dict[str, Array], sigma: float = 1.0, tilt: float = 0.0, law: str = "gaussian"
) -> Array:
    """Return the target plus noise from `law`, with standard deviation sigma (1 + tilt x_1)."""
    X, noise = data["X"], NOISE_TRANSFORMS[law](data["noise"])
    return evaluate_target(X) + sigma * (1 + tilt * X[:, 0]) * noise


def is_standard_noise(sigma: float, tilt: float, law: str) -> bool:
    return (sigma, tilt, law) == (1, 0, "gaussian")
