"""The result of a solve, spectrum, test or interpolation step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Measurement:
    """Columns for a study's table, and arrays with which the audit verifies the computation.

    Parameters
    ----------
    rows
        The columns by name. Each is a scalar or a 1-D array, and all arrays have the same length.
    evidence
        Arrays by name. The audit verifies these sets:

        - `y`, `rho`, `order`, `fitted`: a fit on the input `graph`
        - `eigenvalues`, `eigenvectors`: eigenpairs of the input `graph`, with vectors as columns
        - `spectrum`: all eigenvalues of the input `graph`
        - `responses`, `at_sites`: an interpolant's target values, and its values at the sites

    Examples
    --------
    >>> Measurement({"rho": [0.1, 1.0], "mse": [0.5, 0.25]}).rows["mse"]
    [0.5, 0.25]
    """

    rows: dict[str, Any]
    evidence: dict[str, Any] = field(default_factory=dict)


def fit_evidence(y: Any, rho: float, fitted: Any, order: int = 1) -> dict[str, Any]:
    """Return the evidence that `fitted` is `smooth(graph, y, rho, order=order)`.

    Parameters
    ----------
    y
        The responses, one for each node of the step's input `graph`.
    rho
        The weight of the penalty.
    fitted
        The smoothed values.
    order
        The power of the Laplacian in the penalty.

    Returns
    -------
    dict
        The `evidence` of a `Measurement`.

    Examples
    --------
    >>> fit_evidence([0, 0, 8], rho=1, fitted=[1, 2, 5])
    {'y': [0, 0, 8], 'rho': 1, 'order': 1, 'fitted': [1, 2, 5]}
    """
    return {"y": y, "rho": rho, "order": order, "fitted": fitted}


def replayed_by[F: Callable[..., Any]](replay: Callable[..., dict[str, Any]]) -> Callable[[F], F]:
    """Register the function with which `sobolab.fits_behind` regenerates a step's responses.

    A measuring function that stores `y` in its evidence does not need this decorator.

    Parameters
    ----------
    replay
        Receives by keyword those that it declares of `row`, a row of the table, and the measuring
        function's arguments. Returns a dict with the responses `y`, optionally the noiseless
        `signal`, and `fitted` if the estimator is not Laplacian smoothing.

    Returns
    -------
    callable
        A decorator for the measuring function.

    Examples
    --------
    >>> def generate_responses(data, sigma):
    ...     return {"y": sigma * data["noise"]}
    >>> @replayed_by(generate_responses)
    ... def measure_variance(data, sigma):
    ...     return Measurement({"variance": generate_responses(data, sigma)["y"].var()})
    """

    def attach_replay(function: F) -> F:
        function.replay = replay  # type: ignore[attr-defined]
        return function

    return attach_replay
