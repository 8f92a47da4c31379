"""The distributions that design points are drawn from. `d` is always the intrinsic dimension."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sobolab.checks import Array
from sobolab.graphs.kernels import compute_ball_volume

TUBE_RADIUS = 0.4  # the doughnut's minor radius; its major radius is 1


@dataclass(frozen=True)
class Domain:
    draw_points: Callable[[int, int, Generator], Array]  # (n, d, rng) to intrinsic coordinates
    compute_volume: Callable[[int], float]
    embed_points: Callable[[Array], Array] = np.asarray  # intrinsic to ambient coordinates


def _draw_cube(n: int, d: int, rng: Generator) -> Array:
    return rng.uniform(-1, 1, (n, d))


def _draw_tilted_cube(n: int, d: int, rng: Generator) -> Array:
    """Draw from the cube with density proportional to 1 + x_1 / 2, by inverting its CDF."""
    points = _draw_cube(n, d, rng)
    points[:, 0] = np.sqrt(5 + 4 * points[:, 0]) - 2
    return points


def _draw_sphere(n: int, d: int, rng: Generator) -> Array:
    points = rng.standard_normal((n, d + 1))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _draw_ball(n: int, d: int, rng: Generator) -> Array:
    return _draw_sphere(n, d - 1, rng) * rng.random((n, 1)) ** (1 / d)


def _embed_flat_torus(u: Array) -> Array:
    """Map each coordinate of the cube isometrically onto a circle."""
    return np.hstack([np.cos(np.pi * u), np.sin(np.pi * u)]) / np.pi


def _draw_doughnut_angles(n: int, d: int, rng: Generator) -> Array:
    """Draw two angles, in units of pi, uniformly by area. The second solves Kepler's equation."""
    if d != 2:
        raise ValueError(f"the doughnut is a surface, so d must be 2, not {d}")
    u = _draw_cube(n, 2, rng)
    angle = np.pi * u[:, 1]
    for _ in range(40):
        angle = np.pi * u[:, 1] - TUBE_RADIUS * np.sin(angle)
    return np.column_stack([u[:, 0], angle / np.pi])


def _embed_doughnut(u: Array) -> Array:
    major_angle, minor_angle = np.pi * u.T
    axis_distance = 1 + TUBE_RADIUS * np.cos(minor_angle)
    return np.column_stack(
        [
            axis_distance * np.cos(major_angle),
            axis_distance * np.sin(major_angle),
            TUBE_RADIUS * np.sin(minor_angle),
        ]
    )


DOMAINS = {
    "cube": Domain(_draw_cube, lambda d: 2.0**d),
    "tilted": Domain(_draw_tilted_cube, lambda d: 2.0**d),
    "ball": Domain(_draw_ball, compute_ball_volume),
    "sphere": Domain(
        _draw_sphere, lambda d: (d + 1) * compute_ball_volume(d + 1)
    ),  # the circle, for d = 1
    "torus": Domain(_draw_cube, lambda d: 2.0**d, _embed_flat_torus),
    "doughnut": Domain(
        _draw_doughnut_angles, lambda d: 4 * math.pi**2 * TUBE_RADIUS, _embed_doughnut
    ),
}


def radius_for(domain: str, d: int, n: int, degree: float) -> float:
    """Return the radius that gives an interior point `degree` neighbours on average.

    Parameters
    ----------
    domain
        "cube", "tilted", "ball", "sphere", "torus" or "doughnut".
    d
        The intrinsic dimension.
    n
        The number of points.
    degree
        The expected number of neighbours, under a uniform density.

    Returns
    -------
    float
        The radius, rounded to six significant digits, since it appears in file names and must be
        the same on every machine.

    Examples
    --------
    >>> radius_for("cube", d=1, n=1000, degree=20)
    0.02
    """
    radius = (degree * DOMAINS[domain].compute_volume(d) / (n * compute_ball_volume(d))) ** (1 / d)
    return float(f"{radius:.6g}")
