"""Solver selection by (k, p, d). This imports no solver, so config validation stays fast."""

from typing import Literal

Method = Literal["minimiser", "matern", "general", "bump"]
GENERAL_SOLVER_SPACES = "an integer k <= 4, d <= 4 and p from 1.2 to 30"
SUPPORTED_SPACES = (
    f"k = 1 with d = 1 or 2 (the minimiser), p = 2 (Matern), or {GENERAL_SOLVER_SPACES}"
)


def select_default_method(k: float, p: float, d: int) -> Method | None:
    if k == 1 and d <= 2:
        return "minimiser"
    return "matern" if p == 2 else "general" if has_general_solver(k, p, d) else None


def has_general_solver(k: float, p: float, d: int) -> bool:
    return k in (1, 2, 3, 4) and d <= 4 and 1.2 <= p <= 30
