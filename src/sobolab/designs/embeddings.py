"""Nonlinear embeddings in `ambient` dimensions. A linear isometry would change no edge."""

import numpy as np

from sobolab.checks import Array

_FREQUENCY_SD = 1.5


def embed_harmonics(u: Array, ambient: int) -> Array:
    """Embed the flat torus isometrically, with ambient / 2d harmonics of each angle."""
    harmonics = np.arange(1, ambient // (2 * u.shape[1]) + 1)[:, None, None]
    angles = np.pi * harmonics * u
    circles = np.concatenate([np.cos(angles), np.sin(angles)], axis=2) / harmonics
    return np.hstack(list(circles)) / (np.pi * np.sqrt(len(harmonics)))


def embed_fourier_features(x: Array, ambient: int, rng: np.random.Generator) -> Array:
    """Return random Fourier features, scaled to preserve short distances approximately."""
    frequencies = rng.normal(0, _FREQUENCY_SD, (x.shape[1], ambient))
    phases = rng.uniform(0, 2 * np.pi, ambient)
    return np.cos(x @ frequencies + phases) * np.sqrt(2 / ambient) / _FREQUENCY_SD


def add_ambient_noise(x: Array, ambient: int, sd: float, rng: np.random.Generator) -> Array:
    """Pad `x` to `ambient` dimensions and add isotropic noise, which moves it off the manifold."""
    return np.pad(x, [(0, 0), (0, ambient - x.shape[1])]) + rng.normal(0, sd, (len(x), ambient))
