"""The config section of the figure1 study."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sobolab.studies.figure1.published import NEIGHBOUR_COUNTS, RHO_COUNT
from sobolab.studies.shared.settings import (
    Count,
    Distinct,
    Function,
    Integer,
    KernelName,
    Positive,
    Section,
    Sizes,
)


class Settings(Section):
    dimensions: Annotated[
        list[Annotated[Integer, Field(ge=2, le=5)]], Field(min_length=1), Distinct
    ] = [2, 3, 4, 5]
    sizes: Sizes = [1000, 1292, 1668, 2154, 2783, 3594, 4642, 5995, 7743, 10000]
    replicates: Count = 5
    neighbours: Annotated[list[Count], Field(min_length=1), Distinct] = NEIGHBOUR_COUNTS
    rho_count: Annotated[Count, Field(ge=3, le=1000)] = RHO_COUNT
    degree_constant: Positive = 2.0
    kernel: KernelName = "boxcar"  # applies to the radius graphs only
    sigma: Annotated[Positive, Field(ge=1e-6, le=1e6)] = 1.0
    signal: Function | None = None  # replaces the published signal

    @model_validator(mode="after")
    def _validate_neighbours(self) -> Self:
        if max(self.neighbours) >= self.sizes[0]:
            raise ValueError(
                f"neighbours must all be below min(sizes)={self.sizes[0]}, got {self.neighbours}"
            )
        return self

    @property
    def as_published(self) -> bool:
        """Whether the kNN experiment has the published settings, which the claims require."""
        has_published_grids = (
            sorted(self.neighbours) == NEIGHBOUR_COUNTS and self.rho_count >= RHO_COUNT
        )
        return has_published_grids and self.sigma == 1 and self.signal is None
