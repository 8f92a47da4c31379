# Definitions shared by all rules, including a user's. docs/extending.md describes the public ones.

import math
import re
import sys
from pathlib import Path
from typing import NamedTuple

from sobolab.designs.domains import DOMAINS, radius_for
from sobolab.home import HOME
from sobolab.pipeline.environment import CONDA_ENVIRONMENT
from sobolab.pipeline.grid import list_batches
from sobolab.pipeline.params import select_call
from sobolab.pipeline.resources import JobResources
from sobolab.pipeline.run import Run
from sobolab.pipeline.summary import RunSummary, cancel_timers
from sobolab.pipeline.triggers import (
    MAIN_PROCESS_VARIABLE,
    create_metadata_marker,
    identify_main_process,
    require_all_triggers,
)
from sobolab.startup import defer_garbage_collection
from sobolab.studies.shared.study import StudyText

defer_garbage_collection()
RUN = Run(config)
RESOURCES = JobResources(RUN.grids)
add_study = RUN.add_study
declare_grid = RUN.grids.declare_grid
describe_call = RUN.describe_call
read_settings = RUN.read_settings
identify_main_process()


envvars:
    MAIN_PROCESS_VARIABLE,


pathvars:
    results=f"results/{RUN.config.run}",
    reports=f"reports/{RUN.config.run}",
    logs=f"logs/{RUN.config.run}",


wildcard_constraints:
    domain=r"\w+",
    d=r"\d+",
    grid=r"[\w-]+",
    batch=r"\d+of\d+",


def get_metadata_marker(wildcards):
    """Return the input of a rule that reads no other step's output. See pipeline/triggers.py."""
    execution = workflow.execution_settings
    require_all_triggers(
        [trigger.name for trigger in workflow.dag_settings.rerun_triggers],
        keeps_metadata=execution is None or execution.keep_metadata,
    )
    return create_metadata_marker()


METADATA_MARKER = get_metadata_marker


class TableSpec(NamedTuple):
    """The params and inputs of one table of a study's `tabulate` rule."""

    params: dict
    inputs: dict


def get_table_inputs(tables):
    def get_inputs(wildcards):
        inputs = {
            name: list(flatten(paths)) if isinstance(paths, list) else paths
            for name, paths in tables[wildcards.exhibit].inputs.items()
        }
        return inputs or [METADATA_MARKER(wildcards)]

    return unpack(get_inputs)


def select_table_call(tables):
    return select_call(lambda wildcards: tables[wildcards.exhibit].params)


def build_name_pattern(names):
    """Return a wildcard constraint that matches exactly `names`, which may be empty."""
    return "|".join(map(re.escape, names)) or "(?!)"


def map_table_paths(*names):
    """Return the inputs of a function whose parameters are named after tables."""
    return {name: f"<reports>/tables/{name}.csv" for name in names}


def list_outputs(step, grid, domain, d, **wildcards):
    """Return the outputs of `step` for `grid`, or only for the part with size n if n is given."""
    parts = grid.get_part(wildcards["n"]) if "n" in wildcards else grid.parts
    return expand(step.output, domain=domain, d=d, grid=parts, **wildcards)


def get_sample_priority(wildcards):
    """Start the grids with the longest jobs first. Downstream rules have higher priority.

    This keeps the counts of finished and waiting jobs low during the long jobs. Snakemake's rate
    limiter checks the inputs of all waiting jobs once a second for each job that has finished.
    """
    return 2 if wildcards.grid.startswith(("overfitting", "power", "rates")) else 1
