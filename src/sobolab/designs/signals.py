"""Regression functions."""

import math

import numpy as np

from sobolab.checks import Array


def evaluate_cosine(u: Array, index: Array) -> Array:
    """Evaluate prod_i cos(index_i pi (u_i + 1) / 2), scaled to unit mean square on [-1, 1]^d.

    It is a Neumann eigenfunction of frequency pi |index| / 2, and periodic if all indices are even.
    """
    axes = np.flatnonzero(index)
    return (np.sqrt(2) * np.cos(np.pi / 2 * (u[:, axes] + 1) * index[axes])).prod(axis=1)


def evaluate_first_axis_cosine(u: Array, index: int = 1) -> Array:
    """Evaluate the cosine that varies only along the first axis."""
    return evaluate_cosine(u, np.array([index]))


def build_cosine_indices(d: int, max_norm: float, count: int, periodic: bool) -> Array:
    """Return up to `count` multi-indices as rows, with norms rising geometrically to `max_norm`.

    The norms are approximate, since the entries are integers, and even if `periodic`.
    """
    step, indices = 2 if periodic else 1, []
    for norm in np.geomspace(1, max_norm / step, count):
        index, remainder = [], round(norm**2)
        for _ in range(d):
            index.append(math.isqrt(remainder))
            remainder -= index[-1] ** 2
        indices.append(index)
    family = step * np.unique(indices, axis=0)
    return family[np.argsort((family**2).sum(axis=1))]


def compute_frequencies(indices: Array) -> Array:
    return np.pi / 2 * np.linalg.norm(indices, axis=-1)


def evaluate_surface_signal(domain: str, u: Array) -> Array:
    """Evaluate a smooth function of unit mean square on the sphere, or on a torus's two angles."""
    return (
        np.sqrt(15) * u[:, 0] * u[:, 1]
        if domain == "sphere"
        else evaluate_cosine(u, np.array([2, 2]))
    )
