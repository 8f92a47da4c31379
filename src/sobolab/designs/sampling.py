"""The sampling step that all studies share."""

import numpy as np

from sobolab.checks import Array
from sobolab.designs import embeddings
from sobolab.designs.domains import DOMAINS

AMBIENT_NOISE_SD = 0.1


def sample(
    domain: str,
    d: int,
    n: int,
    replicate: int,
    rng: np.random.Generator,
    embedding: str = "",
    ambient: int = 0,
    shape: int = 0,
) -> dict[str, Array]:
    """Draw points `X` and standard normal `noise`, with `intrinsic` coordinates if they differ.

    `replicate` only selects the random stream. `shape` seeds a random embedding independently of
    `rng`, so that all sizes and replicates lie on one manifold.
    """
    u, noise = DOMAINS[domain].draw_points(n, d, rng), rng.standard_normal(n)
    X = {
        "": lambda: DOMAINS[domain].embed_points(u),
        "coil": lambda: embeddings.embed_harmonics(u, ambient),
        "waves": lambda: embeddings.embed_fourier_features(
            u, ambient, np.random.default_rng([shape, ambient])
        ),
        "blur": lambda: embeddings.add_ambient_noise(u, ambient, AMBIENT_NOISE_SD, rng),
    }[embedding]()
    return {"X": X, "noise": noise} | ({} if X is u else {"intrinsic": u})


def get_intrinsic_coordinates(data: dict[str, Array]) -> Array:
    """Return the coordinates at which signals are evaluated."""
    return data.get("intrinsic", data["X"])
