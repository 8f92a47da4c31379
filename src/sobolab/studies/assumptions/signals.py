"""Signals of low regularity, and a smooth step. Each depends only on the first coordinate."""

import numpy as np

from sobolab.checks import Array
from sobolab.designs.signals import evaluate_first_axis_cosine

_BREAKPOINT = 0.2  # the location of the kink and of the jump
_LACUNARY_TERMS = np.arange(1, 21)  # the last wavelength is far below any graph's radius
_STEP_CENTRE, _STEP_WIDTH = 0.55, 0.2


def evaluate_kink(u: Array) -> Array:
    """Return |u_1 - _BREAKPOINT|, which has unit H^1 seminorm and is not in H^(3/2)."""
    return np.abs(u[:, 0] - _BREAKPOINT)


def evaluate_lacunary_series(u: Array) -> Array:
    """Return a cosine series with dyadic frequencies and unit H^1 seminorm.

    Term j contributes in proportion to 1 / j^2 to the squared seminorm, so the infinite series is
    not in H^(1+s) for any s > 0.
    """
    indices = 2 ** (_LACUNARY_TERMS - 1)
    amplitudes = 1 / (_LACUNARY_TERMS * np.linalg.norm(1 / _LACUNARY_TERMS) * indices * np.pi / 2)
    return amplitudes @ np.array([evaluate_first_axis_cosine(u, int(index)) for index in indices])


def evaluate_jump(u: Array) -> Array:
    """Return the derivative of the kink, which is not in H^1."""
    return np.sign(u[:, 0] - _BREAKPOINT)


ROUGH_SIGNALS = {"kink": evaluate_kink, "lacunary": evaluate_lacunary_series, "jump": evaluate_jump}


def evaluate_smooth_step(x: Array) -> tuple[Array, Array]:
    """Return a tanh step and its derivative, centred where the tilted density is high."""
    value = np.tanh((x - _STEP_CENTRE) / _STEP_WIDTH)
    return value, (1 - value**2) / _STEP_WIDTH
