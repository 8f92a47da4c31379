"""The config section of the spectrum study."""

from typing import Annotated

from pydantic import Field

from sobolab.studies.shared.settings import Count, KernelName, Positive, Section, Size

DEFAULT_LIMIT_SIZE = 16_000


class Settings(Section):
    whole_size: Annotated[Size, Field(le=20_000)] = 3000
    degree_constant: Positive = 4.0
    limit_size: Annotated[Size, Field(ge=400, le=10**6)] = DEFAULT_LIMIT_SIZE
    eigenvalue_count: Annotated[Count, Field(ge=2, le=200)] = 20
    kernel: KernelName = "boxcar"

    @property
    def in_regime(self) -> bool:
        """Whether `degree_constant` is large enough to connect a graph, with a small radius."""
        return 4 <= self.degree_constant <= 6
