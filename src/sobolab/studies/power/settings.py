"""The config section of the power study."""

from typing import Annotated

from pydantic import Field

from sobolab.studies.shared.settings import Count, Dimension, Distinct, Function, Size
from sobolab.studies.shared.worst_case.settings import WorstCaseSettings


class Settings(WorstCaseSettings):
    curves: Annotated[list[tuple[Dimension, Size]], Field(min_length=1), Distinct] = [
        (1, 250),
        (2, 250),
        (3, 250),
        (1, 1000),
        (2, 1000),
        (3, 1000),
    ]
    curve_trials: Count = 200
    level_size: Size = 250
    level_trials: Count = 2000
    resamples: Annotated[Count, Field(ge=19)] = 59
    competitors: Annotated[list[Function], Distinct] = []  # each maps (X, y, rng) to a p-value
