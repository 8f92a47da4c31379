"""Expansion of a step's params into function calls, and storage of the returned values."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from snakemake.iocontainers import InputFiles, Wildcards

import sobolab
from sobolab.artifacts.call import Call
from sobolab.artifacts.formats.table import decode_table, encode_table
from sobolab.artifacts.job import run_job
from sobolab.home import METADATA_MARKER
from sobolab.pipeline.run import Run

USER_MODULE_SOURCE = """
import numpy as np
from sobolab import smooth
from sobolab.studies import Measurement, fit_evidence

def draw_points(n, rng):
    return {"X": rng.random((n, 1))}

def draw_points_renamed(size, rng):
    return {"X": rng.random((size, 1))}

def return_rows(rows):
    return rows

def average_errors(rows):
    return rows.groupby("method", as_index=False)["mse"].mean()

def smooth_noise(data, graph, rho):
    fitted = smooth(graph, data["noise"], rho)
    return {"mse": np.mean(fitted**2)}, fit_evidence(data["noise"], rho, fitted)

def measure_one_method(data, graph, strength):
    rows, evidence = smooth_noise(data, graph, strength)
    return Measurement(rows | {"method": "strong" if strength > 1 else "weak"}, evidence)

def measure_both_methods(data, graph):
    (weak, evidence), (strong, _) = smooth_noise(data, graph, 0.1), smooth_noise(data, graph, 10)
    errors = [weak["mse"], strong["mse"]]
    return Measurement({"method": ["weak", "strong"], "mse": errors}, evidence)
"""
SAMPLE_CALL = "sobolab.designs.sampling:sample", "domain", "d", "n", "replicate"
GRAPH_CALL = "sobolab.studies.shared.neighbours:build_radius_graph", "radius"


@pytest.fixture(scope="module", autouse=True)
def user_module(tmp_path_factory):
    (directory := tmp_path_factory.mktemp("lab")).joinpath("step_lab.py").write_text(
        USER_MODULE_SOURCE
    )
    sys.path.append(str(directory))
    yield
    sys.path.remove(str(directory))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Run({})
    run.report_directory = Path("reports/default")
    run.grids.declare_grid("test", [30, 40], replicates=4, radius=[0.3, 0.5])
    return run


def execute_step(params, output, wildcards=None, **inputs):
    wildcards, files = Wildcards(fromdict=wildcards or {}), InputFiles(fromdict=inputs)
    files.append(METADATA_MARKER)
    call = Call.from_json(params["call"](wildcards))
    run_job("rule", call, json.loads(params["files"](wildcards, files, [output])))
    return output


def draw_sample(run, grid="test", **wildcards):
    wildcards |= {"domain": "cube", "d": "1", "grid": grid}
    output = f"{grid}{wildcards.get('batch', '')}.npz"
    return execute_step(run.describe_call(*SAMPLE_CALL, stream="sample"), output, wildcards)


def test_replicate_is_independent_of_grid_and_batch(run):
    full_grid, batch, single = (
        draw_sample(run),
        draw_sample(run, batch="2of2"),
        draw_sample(run, "n40"),
    )
    draws = [sobolab.load(full_grid, replicate, n=40)["X"] for replicate in range(4)]
    assert len({X.tobytes() for X in draws}) == 4
    assert np.array_equal(sobolab.load(single)["X"], draws[0])
    assert np.array_equal(sobolab.load(batch, 3, n=40)["X"], draws[3])
    with pytest.raises(ValueError, match=r"holds \{'replicate': \[1, 3\]\}"):
        sobolab.load(batch, 2)


def test_each_cell_uses_matching_sample_and_graph(run):
    data = draw_sample(run)
    graph = execute_step(run.describe_call(*GRAPH_CALL), "graph.npz", {"grid": "test"}, data=data)
    measure = run.describe_call("sobolab.studies.spectrum.measure:measure_cosine_energy")
    energies = execute_step(measure, "energies.npz", data=data, graph=graph)
    rows = sobolab.load(
        execute_step(run.describe_call("step_lab:return_rows"), "rows.csv", rows=energies)
    )
    assert len(rows.drop_duplicates(["n", "radius", "replicate"])) == len(rows) == 2 * 2 * 4
    for row in rows.itertuples():
        x = sobolab.load(data, row.replicate, n=row.n)["X"]
        f = np.sqrt(2) * np.cos(np.pi / 2 * (x + 1))
        assert row.energy == pytest.approx(
            np.sum((abs(x - x.T) <= row.radius) * (f - f.T) ** 2) / 2
        )


def test_input_without_requested_size_raises(run):
    with pytest.raises(ValueError, match=r"holds no value with \{'n': 30, 'replicate': 0\}"):
        execute_step(
            run.describe_call(*GRAPH_CALL),
            "graph.npz",
            {"grid": "test"},
            data=draw_sample(run, "n40"),
        )


def test_empty_batch_raises(run):
    with pytest.raises(ValueError, match="batch 5of5 is empty with replicates=4"):
        draw_sample(run, batch="5of5")


def test_grid_kernel_overrides_kernel_setting():
    run = Run({"spectrum": {"kernel": "gaussian"}})
    run.grids.declare_grid("custom", [30], kernel="quadratic")
    params = run.describe_call("sobolab.studies.spectrum.tables:tabulate_energy", "kernel")
    for grid, kernel in [("n30", "gaussian"), ("custom", "quadratic")]:
        assert f'"kernel":"{kernel}"' in params["call"](Wildcards(fromdict={"grid": grid}))


def test_arguments_must_be_serialisable(run):
    with pytest.raises(ValueError, match=r"must be JSON-serialisable, got \{1\}"):
        execute_step(run.describe_call("step_lab:return_rows", rows={1}), "rows.csv")
    output = execute_step(
        run.describe_call("step_lab:draw_points", n=np.int64(3), stream="a"), "draw.npz"
    )
    assert sobolab.load(output)["X"].shape == (3, 1)


def test_stream_depends_on_identifiers_and_not_on_names_in_code(run):
    def draw_bytes(params, **wildcards):
        return sobolab.load(execute_step(params, "draw.npz", wildcards))["X"].tobytes()

    params = run.describe_call("step_lab:draw_points", n=5, stream="a")
    assert draw_bytes(params) == draw_bytes(
        run.describe_call("step_lab:draw_points_renamed", size=5, stream="a")
    )
    draws = [
        draw_bytes(params),
        draw_bytes(params, trial="1"),
        draw_bytes(params, trial="2"),
        draw_bytes(run.describe_call("step_lab:draw_points", n=5, stream="b")),
        draw_bytes(
            run.describe_call("step_lab:draw_points", n=5, stream="a", cases=[{"trial": 3}])
        ),
        draw_bytes(Run({"seed": 1}).describe_call("step_lab:draw_points", n=5, stream="a")),
    ]
    assert len(set(draws)) == len(draws)


def tabulate_methods(run, params):
    data = draw_sample(run)
    graph = execute_step(run.describe_call(*GRAPH_CALL), "graph.npz", {"radius": "0.5"}, data=data)
    fits = execute_step(params, "fits.npz", data=data, graph=graph)
    return execute_step(run.describe_call("step_lab:average_errors"), "table.csv", rows=fits)


def test_fits_behind_selects_by_measured_method(run):
    cases = [{"strength": 0.1}, {"strength": 10}]
    table = tabulate_methods(
        run, run.describe_call("step_lab:measure_one_method", "strength", cases=cases)
    )
    for index, row in sobolab.load(table).iterrows():
        errors = [np.mean(fit.fitted**2) for fit in sobolab.fits_behind(table, index)]
        assert np.mean(errors) == pytest.approx(row["mse"])


def test_fits_behind_rejects_multiple_methods_in_one_measurement(run):
    table = tabulate_methods(run, run.describe_call("step_lab:measure_both_methods"))
    with pytest.raises(ValueError, match="the fit for method='strong' is unknown"):
        sobolab.fits_behind(table, 0)


def test_grouped_table_keeps_its_index():
    means = pd.DataFrame({"n": [1, 1, 2], "x": [1.0, 3.0, 5.0]}).groupby("n").mean()
    assert decode_table(encode_table(means)).to_dict("list") == {"n": [1, 2], "x": [2.0, 5.0]}


def test_numeric_text_round_trips_as_text():
    frame = pd.DataFrame(
        {"code": ["007", "1e3"], "x": [0.1, np.nan], "n": [1, 2], "is": [True, False]}
    )
    pd.testing.assert_frame_equal(decode_table(encode_table(frame)), frame)
