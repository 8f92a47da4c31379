"""Recompute the default run's claims and report from the committed reference tables."""

import tempfile
from functools import cache
from pathlib import Path

from matplotlib.cbook import flatten
from project import ROOT, Project

from sobolab.artifacts.formats.table import decode_table, encode_table
from sobolab.report.latex.macros import format_caption_macros
from sobolab.report.outline import list_exhibits
from sobolab.report.page import render_page
from sobolab.source.references import import_function

REFERENCE_DIRECTORY = ROOT / "reports/reference"
TABLE_NAMES = sorted(path.stem for path in REFERENCE_DIRECTORY.glob("tables/*.csv"))
FIGURE_NAMES = sorted(path.stem for path in REFERENCE_DIRECTORY.glob("figures/*.png"))


@cache
def list_default_jobs():
    """Return the jobs of the default run, keyed by output path."""
    with tempfile.TemporaryDirectory() as directory:
        jobs = Project.create_with_shipped_configs(Path(directory)).list_jobs()
    return {path: job for job in jobs for path in job.files["outputs"]}


@cache
def list_upstream_tables(path):
    """Return the names of the reference tables from which `path` is computed."""
    if path.startswith("reports/default/tables/"):
        return {Path(path).stem}
    inputs = list_default_jobs()[path].files["inputs"].values()
    return set().union(*map(list_upstream_tables, flatten(inputs)))


class Replay:
    """Run the steps downstream of the reference tables in this process.

    Each keyword argument maps a table name to a function that returns a modified data frame.
    """

    def __init__(self, **mutations):
        self.mutations = mutations
        self.read_table = cache(self._read_table)

    def compute_output(self, path):
        """Return the value of the step that writes `path`."""
        job = list_default_jobs()[path]
        return import_function(job.call.function)(**self._build_arguments(job))

    def judge_study(self, study):
        return self.compute_output(f"results/default/claims/{study}.csv").set_index("id")

    def collect_claims(self):
        return self.compute_output("reports/default/claims.csv")

    def format_table(self, name):
        return self.compute_output(f"reports/default/tables/{name}.tex")[".tex"]

    def format_captions(self):
        studies = list_default_jobs()["reports/default/index.html"].call.constants["studies"]
        return format_caption_macros(list_exhibits(studies))

    def render_page(self):
        arguments = self._build_arguments(list_default_jobs()["reports/default/index.html"])
        for exhibit in list_exhibits(arguments["studies"]):
            exhibit["lineage"] = []
        return render_page(**arguments)

    def _build_arguments(self, job):
        inputs = {
            name: list(map(self.read_table, paths))
            if isinstance(paths, list)
            else self.read_table(paths)
            for name, paths in job.files["inputs"].items()
            if name != "numbers"
        }
        return job.call.constants | inputs

    def _read_table(self, path):
        if self is not UNMUTATED_REPLAY and list_upstream_tables(path).isdisjoint(self.mutations):
            return UNMUTATED_REPLAY.read_table(path).copy()
        if path.startswith("reports/default/tables/"):
            table = decode_table((REFERENCE_DIRECTORY / "tables" / Path(path).name).read_bytes())
            return self.mutations.get(Path(path).stem, lambda table: table)(table)
        value = self.compute_output(path)
        return decode_table(value[".csv"] if isinstance(value, dict) else encode_table(value))


UNMUTATED_REPLAY = Replay()  # other replays share its cached tables
