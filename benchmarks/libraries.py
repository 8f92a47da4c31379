"""Our own implementations against the libraries that could replace them.

Each case is a whole call of the public interface. Its peer is the same call with the library
patched in. Our code is kept only if it is 1.5 times as fast on a case, or the library is wrong.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import library_peers
from benchmarks.dialects import count_dialect_failures
from benchmarks.families import build_adjacency
from benchmarks.harness import Case, Row, make_patched_case
from sobolab import Graph, degrees_of_freedom, eigenvalues, interpolate
from sobolab.checks import Array
from sobolab.home import HOME
from sobolab.interpolation.plane.delaunay import triangulate_points
from sobolab.report.latex import text, widths
from sobolab.report.latex.engine import compile_pdf

_FACTORISATIONS = {
    name: dict.fromkeys(
        (
            "linalg.factor.sparse.SymbolicFactorisation",
            "interpolation.plane.equations.SymbolicFactorisation",
        ),
        replacement,
    )
    for name, replacement in {
        "SuperLU": library_peers.SuperLuFactorisation,
        "QDLDL": library_peers.QdldlFactorisation,
        "CHOLMOD": library_peers.CholmodFactorisation,
    }.items()
}
_TRIANGULATION = "interpolation.plane.mesh.triangulate_points"
_BESSEL_SUMS = dict.fromkeys(
    ("interpolation.general.primal.BesselSum", "interpolation.general.fields.BesselSum"),
    library_peers.ScipyBesselSum,
)
# Valid LaTeX that a study could put in a table's header.
_HEADERS = (
    r"Risk at $n = 800$",
    r"$\gamma$",
    r"$\sigma_K / 2$",
    r"$d \le 3$",
    r"$\tfrac12 \|f\|^2$",
    r"$\lVert f \rVert$",
    r"$\frac1n \sum_i y_i$",
    r"$\big(kp - d\big)$",
)


def _draw_data(n: int, d: int, seed: int = 0) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    return rng.random((n, d)), rng.normal(size=n)


def _compute_gamma(X: Array, y: Array, k: int, p: float) -> float:
    return interpolate(X, y, k, p).gamma


def iter_library_cases() -> Iterator[Case]:
    for n in (100, 800):
        job = partial(_compute_gamma, *_draw_data(n, 2), 1, 2.5)
        name = f"interpolate (1, 2.5, 2), n = {n}"
        yield make_patched_case(f"Cholesky: {name}", job, _FACTORISATIONS, 1e-4)
        qhull = {"Qhull": {_TRIANGULATION: library_peers.triangulate_with_qhull}}
        yield make_patched_case(f"Delaunay: {name}", job, qhull, 1e-2)

    roads = build_adjacency("roads", 100_000)
    jobs = {
        "8 eigenvalues, roads, n = 100,000": lambda: eigenvalues(Graph.from_adjacency(roads), 8),
        "degrees_of_freedom, the same roads": lambda: degrees_of_freedom(
            Graph.from_adjacency(roads), 1e4
        ),
    }
    for name, job in jobs.items():
        yield make_patched_case(f"Cholesky: {name}", job, _FACTORISATIONS, 1e-4)

    job = partial(_compute_gamma, *_draw_data(40, 2), 2, 1.25)
    name = "Bessel: interpolate (2, 1.25, 2), n = 40"
    yield make_patched_case(name, job, {"scipy.special.kv": _BESSEL_SUMS}, 0.02)
    (X, y), (probes, _) = _draw_data(1000, 3), _draw_data(10_000, 3, seed=1)
    filler = library_peers.make_scipy_radial_filler(nu=0.5)
    yield make_patched_case(
        "Bessel: interpolate (2, 2, 3), n = 1,000, at 10,000 points",
        lambda: interpolate(X, y, 2, 2)(probes),
        {"scipy.special.kv": {"interpolation.matern.radial._fill_radial_matrices": filler}},
        1e-6,
    )


def count_library_failures() -> list[Row]:
    """Count the valid inputs on which our code fails, and those on which the library does."""
    rows = [_count_mesh_failures(distance) for distance in (1e-4, 1e-6, 1e-8)]
    return [*rows, *_count_width_failures(), *count_dialect_failures()]


def _count_mesh_failures(distance: float, trial_count: int = 20) -> Row:
    def count_failures(triangulate: Callable[..., Array]) -> int:
        count = 0
        for seed in range(trial_count):
            X, y = _draw_data(20, 2, seed)
            X[0] = X[1] + [distance, 0]
            with patch(f"sobolab.{_TRIANGULATION}", triangulate):
                try:
                    interpolate(X, y, 1, 2.5)
                except ValueError:  # the mesh fails its validation
                    count += 1
        return count

    return {
        "case": f"Delaunay: interpolate 20 sites, two of them {distance:g} apart",
        "inputs": trial_count,
        "failures": count_failures(triangulate_points),
        "peer": "Qhull",
        "peer_failures": count_failures(library_peers.triangulate_with_qhull),
    }


def _count_width_failures() -> Iterator[Row]:
    """A failure is an exception, or a width over 0.1 em below pdfLaTeX's, which may overflow."""
    rng = np.random.default_rng(0)
    numbers = [f"{x:.3g}" for x in rng.normal(size=40) * 10.0 ** rng.integers(-9, 9, 40)]
    words = pd.read_csv(HOME / "reports/reference/claims.csv")["id"].tolist()
    measure = library_peers.measure_with_matplotlib
    for name, cells, to_latex, own_measure, peer_measure in (
        ("claim ids", words, text.escape_text, widths.measure_text, measure),
        (
            "numbers",
            numbers,
            lambda cell: f"${text.format_number(cell)}$",
            widths.measure_number,
            library_peers.measure_number_with_matplotlib,
        ),
        (
            "headers with formulas",
            _HEADERS,
            text.format_math_text,
            widths.measure_math_text,
            partial(measure, is_math=True),
        ),
    ):
        expected = _measure_with_pdflatex(list(map(to_latex, cells)))
        yield {
            "case": f"Widths: {name}",
            "inputs": len(cells),
            "failures": sum(
                map(partial(_is_underestimated, own_measure), cells, expected, strict=True)
            ),
            "peer": "Matplotlib",
            "peer_failures": sum(
                map(partial(_is_underestimated, peer_measure), cells, expected, strict=True)
            ),
        }


def _is_underestimated(measure: Callable[[str], float], cell: str, expected: float) -> bool:
    try:
        return measure(cell) < expected - 0.1
    except ValueError:  # mathtext cannot parse the formula
        return True


def _measure_with_pdflatex(cells: list[str]) -> list[float]:
    body = "\n".join(rf"\setbox0\hbox{{{cell}}}\typeout{{WIDTH \the\wd0}}" for cell in cells)
    source = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}."
    _, log = compile_pdf("main.tex", {"main.tex": (source + r"\end{document}").encode()})
    return [float(points) / 10 for points in re.findall(r"WIDTH ([\d.]+)pt", log)]
