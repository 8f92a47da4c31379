"""The config section of the rates study."""

from sobolab.studies.shared.settings import Count
from sobolab.studies.shared.worst_case.settings import WorstCaseSettings


class Settings(WorstCaseSettings):
    noise_draws: Count = 200
    side_limit: Count = 32_000  # the maximum n of every experiment except the main one
