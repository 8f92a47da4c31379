"""Spectra and energies in the paper's normalisation, with their theoretical bounds and limits."""

import numpy as np
import pandas as pd

from sobolab.designs.domains import DOMAINS
from sobolab.graphs.kernels import KERNELS
from sobolab.theory.continuum import (
    compute_continuum_spectrum,
    compute_energy_scale,
    compute_laplacian_scale,
)

DESIGN_KEYS = ["d", "n", "radius"]


def tabulate_weyl_bounds(rows: pd.DataFrame, kernel: str) -> pd.DataFrame:
    rows = rows[rows["k"] > 1].groupby([*DESIGN_KEYS, "k"], as_index=False)["eigenvalue"].mean()
    d, n, r, k = (rows[name] for name in (*DESIGN_KEYS, "k"))
    masses = {dimension: KERNELS[kernel].mass(dimension) for dimension in d.unique()}
    return rows[[*DESIGN_KEYS, "k"]].assign(
        eigenvalue=rows["eigenvalue"] / d.map(masses),
        A=n * r**d * np.minimum(r**2 * k ** (2 / d), 1),
    )


def tabulate_weyl_exponent(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[*DESIGN_KEYS, "k", "eigenvalue"]]


def tabulate_weyl_limit(rows: pd.DataFrame, kernel: str) -> pd.DataFrame:
    tables = [
        spectrum[["space", *DESIGN_KEYS, "k"]].assign(
            rescaled=spectrum["eigenvalue"] / compute_laplacian_scale(domain, d, n, radius, kernel),
            continuum=compute_continuum_spectrum(domain, d, len(spectrum) + 1)[1:],
        )
        for (domain, d, n, radius), spectrum in rows.groupby(["domain", *DESIGN_KEYS], sort=False)
    ]
    return pd.concat(tables)


def tabulate_energy(rows: pd.DataFrame, kernel: str) -> pd.DataFrame:
    d = rows["d"]
    designs = rows[DESIGN_KEYS].to_dict("records")
    scales = [compute_energy_scale(**design, kernel=kernel) for design in designs]
    printed = (np.pi / 2) ** 2 / 2**d  # the integral of |grad f|^2 p^2
    table = rows[DESIGN_KEYS].assign(
        energy=rows["energy"] / scales,
        printed=printed,
        corrected=printed * d.map(KERNELS[kernel].sigma) / 2,
    )
    return table.sort_values(["d", "n"])


def tabulate_degrees(rows: pd.DataFrame, kernel: str) -> pd.DataFrame:
    rows = rows.drop_duplicates("space")
    expected_degrees = [
        row.n
        * KERNELS[kernel].mass(row.d)
        * row.radius**row.d
        / DOMAINS[row.domain].compute_volume(row.d)
        for row in rows.itertuples()
    ]
    return rows[["space", *DESIGN_KEYS, "degree"]].assign(ratio=rows["degree"] / expected_degrees)
