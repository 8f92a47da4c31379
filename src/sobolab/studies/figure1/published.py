"""The signals and the plotted values of Figure 1 in Green, Balakrishnan and Tibshirani (2021)."""

from typing import NamedTuple

MIN_SIZE, MAX_SIZE = 1_000, 10_000
NEIGHBOUR_COUNTS, RHO_COUNT = (
    [2, 4, 6, 8],
    25,
)  # the published values of k, and size of the rho grid


class Panel(NamedTuple):
    amplitude: float
    frequency: float  # the signal is amplitude * prod cos(frequency * pi * x_i)
    slope: float
    errors: tuple[float, float]  # the mean squared errors at MIN_SIZE and MAX_SIZE


PANELS = {
    2: Panel(3, 2, -0.61, (0.222, 0.056)),
    3: Panel(3, 1, -0.41, (0.233, 0.091)),
    4: Panel(4, 1, -0.27, (0.385, 0.210)),
    5: Panel(6, 1, -0.15, (0.505, 0.364)),
}
