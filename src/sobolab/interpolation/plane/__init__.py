"""The minimiser for d = 2 and k = 1, by finite elements."""

from sobolab.interpolation.plane.minimiser import PlaneMinimiser

__all__ = ["PlaneMinimiser"]
