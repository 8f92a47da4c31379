"""The config section of the manifold study."""

from typing import Annotated

from pydantic import Field

from sobolab.studies.shared.settings import Count, Dimension, Distinct, Size, Sizes
from sobolab.studies.shared.worst_case.settings import WorstCaseSettings


class Settings(WorstCaseSettings):
    dimensions: Annotated[
        list[Annotated[Dimension, Field(le=4)]], Field(min_length=1), Distinct
    ] = [1, 2, 3, 4]
    surface_sizes: Sizes = [1000, 2000, 4000, 8000]
    surface_replicates: Count = 3
    picture_size: Annotated[Size, Field(le=100_000)] = 6000
    digit_sizes: Sizes = [500, 1000, 2000, 4000]
    digit_replicates: Annotated[Count, Field(le=500)] = 2
