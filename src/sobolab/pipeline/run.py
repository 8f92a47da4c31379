"""The state that the rule files of one workflow share: settings, grids and studies."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sobolab.artifacts.call import hash_json
from sobolab.artifacts.provenance import CorruptArtifactError, hash_file, read_provenance
from sobolab.pipeline.config import (
    BUILT_IN_STUDIES,
    RULES_FILE,
    USER_STUDIES_DIRECTORY,
    parse_config,
    parse_section,
)
from sobolab.pipeline.grid import GridRegistry
from sobolab.pipeline.params import Params, StepParams
from sobolab.pipeline.points import Arguments, Cases, Scope
from sobolab.report.description import describe_study
from sobolab.report.directory import REPORT_FILES, list_exhibit_files, require_replaceable
from sobolab.studies.shared.settings import Section
from sobolab.studies.shared.study import Exhibit, Listing, Study

DATASET_PREFIX = "dataset-"


class Run:
    def __init__(self, raw_config: Mapping[str, Any]) -> None:
        self._raw_config = raw_config
        self.config = parse_config(raw_config)
        self.grids = GridRegistry()
        # Set once the rules exist, because a workflow that imports them may override pathvars.
        self.report_directory, self.log_directory = Path(), Path()
        self._settings: dict[str, Section] = {
            name: getattr(self.config, name) for name in BUILT_IN_STUDIES
        }
        self._studies: dict[str, Study] = {}

    def read_settings[Settings: Section](self, study: str, schema: type[Settings]) -> Settings:
        """Validate the config's section `study`, which `describe_call` then takes settings from."""
        settings = parse_section(study, schema, self._raw_config.get(study))
        self._settings[study] = settings
        return settings

    def add_study(self, name: str, study: Study) -> None:
        """Register a study's exhibits and claims. The report shows it if `studies` lists it."""
        if not isinstance(study, Study):
            raise ValueError(f"add_study({name!r}, ...) needs a Study, got {study!r}")
        self._studies[name] = study

    @cached_property
    def studies(self) -> dict[str, Study]:
        """The studies and datasets of the report, in order. Read it after all are added."""
        for name in self.config.studies:
            if name not in self._studies:
                raise ValueError(f"studies/{name}/rules.smk must call add_study({name!r}, ...)")
            if name not in self._settings:
                self.read_settings(name, Section)
        names = [*self.config.studies, *(DATASET_PREFIX + name for name in self.config.datasets)]
        return {name: self._studies[name] for name in names}

    @cached_property
    def exhibits(self) -> dict[str, Listing]:
        """Every table of the report, with or without a figure, by name."""
        listings = [listing for study in self.studies.values() for listing in study.all_listings]
        # Some file systems ignore case.
        for name, count in Counter(listing.name.lower() for listing in listings).items():
            if count > 1:
                raise ValueError(f"{count} exhibits are named {name!r}: rename all but one")
        return {listing.name: listing for listing in listings}

    @property
    def figures(self) -> dict[str, Exhibit]:
        return {
            name: listing for name, listing in self.exhibits.items() if isinstance(listing, Exhibit)
        }

    @property
    def exhibit_files(self) -> list[str]:
        return [name for study in self.studies.values() for name in list_exhibit_files(study)]

    @property
    def rules_files(self) -> list[str]:
        """The rule files of the selected studies. A user's are last, to refer to the others."""
        selected = self.config.studies
        user_studies = (name for name in selected if name not in BUILT_IN_STUDIES)
        return [
            *(f"workflow/rules/{name}.smk" for name in BUILT_IN_STUDIES if name in selected),
            *(str((USER_STUDIES_DIRECTORY / x / RULES_FILE).absolute()) for x in user_studies),
        ]

    def require_replaceable_report(self) -> None:
        for name in (*REPORT_FILES, *self.exhibit_files):
            require_replaceable(self.report_directory, self.report_directory / name)

    def require_dataset_columns(self) -> None:
        """Reject a missing column before any job starts. Skip datasets whose fit is current."""
        for name, dataset in self.config.datasets.items():
            table_path = self.report_directory / "tables" / f"{DATASET_PREFIX}{name}.csv"
            with suppress(CorruptArtifactError, KeyError):
                recorded_arguments = read_provenance(table_path).call.constants
                if hash_json(recorded_arguments) == hash_json(self.dataset_arguments[name]):
                    continue
            try:
                dataset.validate_columns()
            except ValueError as error:
                raise ValueError(f"invalid config:\n  datasets.{name}: {error}") from None

    @cached_property
    def dataset_arguments(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "options": dataset.build_options(self.config.seed),
                "content_hashes": list(map(hash_file, dataset.files.values())),
            }
            for name, dataset in self.config.datasets.items()
        }

    def describe_studies(self) -> list[dict[str, Any]]:
        return [describe_study(study) | {"name": name} for name, study in self.studies.items()]

    def dump_config(self) -> dict[str, Any]:
        """Return every setting that the run uses, including defaults."""
        sections = {
            name: self._settings[name].model_dump(mode="json") for name in self.config.studies
        }
        top_level = self.config.model_dump(mode="json", exclude={*BUILT_IN_STUDIES, "pathvars"})
        return top_level | sections

    def describe_call(
        self,
        function: str,
        /,
        *names: str,
        stream: str | None = None,
        cases: Cases | Callable[[Scope], Cases] = ({},),
        replicates: int | Callable[[Scope], int] | None = None,
        **values: Any,
    ) -> Params:
        """Return the `params` of a rule that runs `function`. docs/extending.md has the details.

        Settings come from the study whose package holds the function. A value that is a `Path` is
        an input whose name Snakemake does not parse, so it may contain braces.
        """
        study_match = re.match(r"(?:sobolab\.)?studies\.(\w+)", function)
        paths = {name: str(value) for name, value in values.items() if isinstance(value, Path)}
        values = {name: value for name, value in values.items() if name not in paths}
        arguments = Arguments(names, values, cases, replicates)
        return StepParams(
            self, function, study_match[1] if study_match else "", arguments, stream, paths
        ).as_dict()

    def get_settings(self, study: str) -> dict[str, Any]:
        return dict(self._settings.get(study, {}))

    @cached_property
    def declared_files(self) -> dict[str, str]:
        return {str(path): hash_file(path) for path in self.config.inputs}
