"""The config section of the assumptions study."""

from typing import Annotated

from pydantic import Field

from sobolab.studies.shared.settings import Count, Section, Size, Sizes


class Settings(Section):
    sizes: Sizes = [1000, 2000, 4000, 8000, 16000]
    replicates: Count = 4
    sweep_size: Annotated[Size, Field(le=100_000)] = 16_000
