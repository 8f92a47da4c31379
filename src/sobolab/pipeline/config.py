"""The config schema: top-level keys, and a section for each built-in or user study."""

import re
from collections.abc import Mapping
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from sobolab.source.user_modules import enable_user_imports
from sobolab.studies.assumptions.settings import Settings as AssumptionsSettings
from sobolab.studies.datasets.settings import Dataset, InputPath
from sobolab.studies.figure1.settings import Settings as Figure1Settings
from sobolab.studies.manifold.settings import Settings as ManifoldSettings
from sobolab.studies.open_questions.settings import Settings as OpenQuestionsSettings
from sobolab.studies.overfitting.settings import Settings as OverfittingSettings
from sobolab.studies.power.settings import Settings as PowerSettings
from sobolab.studies.rates.settings import Settings as RatesSettings
from sobolab.studies.shared.settings import Distinct, Integer, Section
from sobolab.studies.spectrum.settings import Settings as SpectrumSettings

# In the order of the report.
BUILT_IN_STUDIES = (
    "figure1",
    "rates",
    "spectrum",
    "power",
    "manifold",
    "assumptions",
    "overfitting",
    "open_questions",
)
USER_STUDIES_DIRECTORY = Path("studies")
RULES_FILE = "rules.smk"
_RESERVED_TARGETS = ("all", "figures", "paper")


def list_user_studies() -> list[str]:
    return sorted(path.parent.name for path in USER_STUDIES_DIRECTORY.glob(f"*/{RULES_FILE}"))


def validate_study_name(name: str) -> None:
    """Raise ValueError unless `name` can be a module, a config section and a Snakemake target."""
    if not re.fullmatch(r"[a-zA-Z]\w+", name, re.ASCII) or iskeyword(name):
        raise ValueError(
            f"{name!r} cannot name a study: use letters, digits and _, with at least two "
            "characters and a letter first"
        )
    if name in (*Config.model_fields, *_RESERVED_TARGETS):
        raise ValueError(f"{name!r} cannot name a study: sobolab uses that name itself")


def _validate_directory_name(name: str) -> str:
    if (
        not name.strip()
        or name[0] in ".-"
        or not all(character.isalnum() or character in " _.-+" for character in name)
    ):
        raise ValueError("must be a plain directory name: letters, digits, spaces and _ . - +")
    return name


def _validate_selected_study(study: str) -> str:
    if study in list_user_studies():
        validate_study_name(study)
    elif study not in BUILT_IN_STUDIES:
        if (plan_path := USER_STUDIES_DIRECTORY / study / "plan.py").is_file():
            raise ValueError(
                f"{plan_path} is no longer read: replace it with {RULES_FILE}, as described under "
                '"From plan.py to rules.smk" in CHANGELOG.md'
            )
        study_names = ", ".join([*BUILT_IN_STUDIES, *list_user_studies()])
        raise ValueError(f"must be one of {study_names}, or a study created with `sobolab new`")
    return study


def _validate_run_name(name: str) -> str:
    if name.lower() == "reference":
        raise ValueError("reports/reference is reserved for the committed reference")
    return name


# YAML parses a name such as 2027 as an integer. Floats are rejected, since 1.1 equals 1.10.
_IntegerAsString = BeforeValidator(lambda name: str(name) if type(name) is int else name)
DirectoryName = Annotated[
    str, Field(max_length=60), _IntegerAsString, AfterValidator(_validate_directory_name)
]
_AsList = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_AsMapping = BeforeValidator(lambda value: {} if value is None else value)


class Config(Section):
    run: Annotated[DirectoryName, AfterValidator(_validate_run_name)] = "default"
    seed: Annotated[Integer, Field(ge=0)] = 0
    studies: Annotated[
        list[Annotated[str, AfterValidator(_validate_selected_study)]], _AsList, Distinct
    ] = list(BUILT_IN_STUDIES)
    inputs: Annotated[list[InputPath], _AsList] = []  # files that the user's functions read
    datasets: Annotated[dict[DirectoryName, Dataset], _AsMapping] = {}
    pathvars: dict[str, str] = {}  # Snakemake's own key
    figure1: Annotated[Figure1Settings, _AsMapping] = Figure1Settings()
    rates: Annotated[RatesSettings, _AsMapping] = RatesSettings()
    spectrum: Annotated[SpectrumSettings, _AsMapping] = SpectrumSettings()
    power: Annotated[PowerSettings, _AsMapping] = PowerSettings()
    manifold: Annotated[ManifoldSettings, _AsMapping] = ManifoldSettings()
    assumptions: Annotated[AssumptionsSettings, _AsMapping] = AssumptionsSettings()
    overfitting: Annotated[OverfittingSettings, _AsMapping] = OverfittingSettings()
    open_questions: Annotated[OpenQuestionsSettings, _AsMapping] = OpenQuestionsSettings()


def parse_config(raw_config: Mapping[str, Any]) -> Config:
    """Validate a config. The ValueError names each unknown key and invalid value.

    The section of a user study is validated by its rules, which declare its schema.
    """
    enable_user_imports()
    user_sections = {
        path.name for path in USER_STUDIES_DIRECTORY.glob("*/")
    } - Config.model_fields.keys()
    return parse_section(
        "", Config, {key: raw_config[key] for key in raw_config if key not in user_sections}
    )


def parse_section[Schema: Section](name: str, schema: type[Schema], raw_section: Any) -> Schema:
    try:
        return schema.model_validate({} if raw_section is None else raw_section)
    except ValidationError as error:
        messages = "".join(
            f"\n  {_format_validation_error(name, details)}" for details in error.errors()
        )
        raise ValueError(f"invalid config:{messages}") from None


def _format_validation_error(section: str, details: Mapping[str, Any]) -> str:
    key = ".".join(map(str, [section, *details["loc"]])).removeprefix(".")
    if details["type"] == "extra_forbidden":
        return f"{key}: no such key (config/README.md lists them)"
    value_suffix = "" if isinstance(details["input"], dict) else f" (got {details['input']!r})"
    return f"{key}: {details['msg'].removeprefix('Value error, ')}{value_suffix}"
