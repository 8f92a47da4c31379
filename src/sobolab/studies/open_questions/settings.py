"""The config section of the open_questions study. The inherited keys set the kNN rates."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sobolab.studies.shared.settings import Count, Dimensions, Distinct, Integer, Size, Sizes
from sobolab.studies.shared.worst_case.settings import WorstCaseSettings

VARIANCE_DEGREE = 20
CONTROL_DIMENSION = 3  # in which Laplacian smoothing is minimax optimal
EXTRAPOLATION_DIMENSION = 5
_MAX_PLATEAU_SIZE = 10_000


def _validate_plateau_sizes(sizes: list[int]) -> list[int]:
    if sizes[-1] > _MAX_PLATEAU_SIZE:
        raise ValueError(f"must not exceed {_MAX_PLATEAU_SIZE:,}, since the solve is dense")
    return sizes


class Settings(WorstCaseSettings):
    dimensions: Dimensions = [2, 3]
    sizes: Sizes = [1000, 5000, 20_000, 100_000]
    replicates: Count = 3
    density_size: Annotated[Size, Field(le=10**5)] = 4000
    density_replicates: Annotated[Count, Field(ge=2, le=200)] = 24
    variance_dimensions: Annotated[
        list[Annotated[Integer, Field(ge=4, le=10)]], Distinct, AfterValidator(sorted)
    ] = [4, 5, 6, 8]
    variance_size: Annotated[Size, Field(ge=500)] = 32_000
    extrapolation_size: Annotated[Size, Field(ge=500)] | None = None
    boundary_size: Annotated[Size, Field(ge=500, le=10**6)] = 64_000
    plateau_dimensions: Annotated[
        list[Annotated[Integer, Field(ge=1, le=200)]],
        Field(min_length=1),
        Distinct,
        AfterValidator(sorted),
    ] = [1, 3, 9, 17, 33, 65]
    plateau_sizes: Annotated[Sizes, AfterValidator(_validate_plateau_sizes)] = [125, 500, 2000]
