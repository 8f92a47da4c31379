"""Tick locators and formatters for logarithmic axes with a short range or a small panel."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

# Candidate ticks within a decade, from the coarsest to the finest.
_MANTISSA_SETS = ([1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7], range(1, 10))


def log_axes(axes: Axes, x: bool = True, y: bool = True) -> None:
    """Set logarithmic scales, with decimal tick labels if all ticks are in [1e-4, 1e5].

    Parameters
    ----------
    axes
        The panel.
    x, y
        Whether to make each axis logarithmic.
    """
    for is_logarithmic, axis, set_scale in (
        (x, axes.xaxis, axes.set_xscale),
        (y, axes.yaxis, axes.set_yscale),
    ):
        if is_logarithmic:
            set_scale("log")
            axis.set_major_locator(_RoundLogLocator())
            axis.set_major_formatter(_UniformLogFormatter())
            axis.set_minor_locator(ticker.NullLocator())


class _RoundLogLocator(ticker.Locator):
    """Use the coarsest mantissa set with enough ticks in view, subsampled to fit the axis."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        # get_tick_space assumes labels three font sizes wide, and these labels are wider.
        max_tick_count = int(np.clip(axis.get_tick_space() * 2 // 3, 3, 6))
        powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        for mantissas in _MANTISSA_SETS:
            ticks = [tick for tick in np.outer(powers, mantissas).ravel() if low <= tick <= high]
            if len(ticks) >= (3 if max_tick_count > 3 else 2):
                return ticks[:: -(-len(ticks) // max_tick_count)]
        return ticker.MaxNLocator(max_tick_count - 1).tick_values(low, high)


class _UniformLogFormatter(ticker.Formatter):
    """Format all ticks of an axis in the same notation, either decimal or scientific."""

    def __call__(self, value: float, position: int | None = None) -> str:
        return self.format_ticks([value])[0]

    def format_ticks(self, values: Any) -> list[str]:
        if all(1e-4 <= value <= 1e5 for value in values):
            return [f"{value:,.6g}" for value in values]
        return [_format_scientific(value) for value in values]


def _format_scientific(value: float) -> str:
    mantissa, exponent = map(float, f"{value:.2e}".split("e"))
    factor = "" if mantissa == 1 else rf"{mantissa:g} \cdot "
    return f"${factor}10^{{{exponent:.0f}}}$"
