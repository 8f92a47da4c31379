"""Run times on a user's table and network: through the Python API, the CLI and the workflow."""

import json
import tempfile
import timeit
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from itertools import chain, count
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import sobolab
from benchmarks import families
from benchmarks.commands import measure_process
from benchmarks.harness import Job, Row
from sobolab.studies import compute_worst_case_risk

_ROW_COUNTS = {"usual": 3000, "tenfold": 30_000}
_FEATURES = ["depth", "income", "day", "soil"]
_EMBEDDING_FEATURES = [f"e{i}" for i in range(128)]

Timing = tuple[str, float]  # case name and seconds


def measure_interfaces() -> list[Row]:
    columns = {}
    for name, n in _ROW_COUNTS.items():
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            table, embeddings = _make_survey(n), _make_embeddings(n)
            W = families.build_adjacency("small world", n, decades=2, seed=11)
            _write_inputs(table, W)
            embeddings.to_csv("wide.csv", index=False)
            timings = chain(
                _time_table_api(table),
                _time_network_api(W, table),
                _time_embedding_api(embeddings),
                _time_cli(),
                _time_workflow(n),
            )
            columns[name] = dict(timings)
    seconds = pd.DataFrame(columns).rename_axis("case").reset_index()
    return seconds.assign(growth=seconds["tenfold"] / seconds["usual"]).to_dict("records")


def _make_survey(n: int) -> pd.DataFrame:
    """Return a table with skewed numeric columns, a date, a category and a group column."""
    rng = np.random.default_rng(11)
    depth, soil, days = rng.gamma(2, size=n), rng.integers(4, size=n), rng.integers(730, size=n)
    columns = {
        "name": [f"plot {i}" for i in range(n)],
        "depth": depth.round(3),
        "income": rng.lognormal(10, 1, n).round(),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        "soil": np.take(["clay", "loam", "sand", "peat"], soil),
        "farm": rng.integers(n // 20, size=n),
        "y": (np.log1p(depth) + np.sin(days / 58) + soil / 3 + rng.normal(size=n)).round(4),
    }
    return pd.DataFrame(columns)


def _make_embeddings(n: int) -> pd.DataFrame:
    """Return 128 features on a 3-D manifold, with a number and a class in 2% of the rows."""
    rng = np.random.default_rng(12)
    latent = rng.uniform(-1, 1, (n, 3))
    X = np.sin(latent @ rng.normal(size=(3, 128)) + rng.uniform(0, 7, 128))
    X += rng.normal(0, 0.02, X.shape)
    y, is_labelled = np.sin(2 * latent[:, 0]) + latent[:, 1], rng.random(n) < 0.02
    kinds = pd.qcut(y, 5, labels=list("abcde")).astype(str)
    targets = pd.DataFrame({"y": y + rng.normal(0, 0.1, n), "kind": kinds})[is_labelled]
    return pd.DataFrame(X.round(4), columns=_EMBEDDING_FEATURES).join(targets)


def _write_inputs(table: pd.DataFrame, W: sparse.csr_array) -> None:
    table.to_csv("t.csv", index=False)
    table.to_csv("t.csv.gz", index=False, sep=";", decimal=",")
    table.to_parquet("t.parquet")
    table.to_excel("t.xlsx", index=False)
    edges, names = sparse.triu(W).tocoo(), table["name"].to_numpy()
    columns = {"source": names[edges.row], "target": names[edges.col], "weight": edges.data}
    pd.DataFrame(columns).to_csv("edges.csv", index=False)


def _time_job(case_name: str, job: Job) -> Timing:
    return case_name, min(timeit.repeat(job, number=1, repeat=2))


def _time_command(case_name: str, *arguments: str) -> Timing:
    return case_name, measure_process(case_name, ".", "-m", "sobolab", *arguments)["seconds"]


def _time_table_api(table: pd.DataFrame) -> Iterator[Timing]:
    X, y, model = table[_FEATURES], table["y"].to_numpy(), sobolab.LaplacianRegressor()
    y_with_outliers = y + 100 * (np.arange(len(y)) % 500 == 0)
    yield _time_job("Python: a fit with outliers", lambda: model.fit(X, y_with_outliers))
    yield _time_job("Python: the regressor's fit", lambda: model.fit(X, y))
    yield _time_job("Python: predict_interval", lambda: model.predict_interval(X))
    designs = np.random.default_rng(13).uniform(-1, 1, (4, len(y), 2))
    yield _time_job(
        "Python: compute_worst_case_risk",
        lambda: compute_worst_case_risk(
            lambda X, Y: sobolab.smooth(sobolab.knn_graph(X, 10), Y, 3), designs
        ),
    )


def _time_network_api(W: sparse.csr_array, table: pd.DataFrame) -> Iterator[Timing]:
    graph, y = sobolab.Graph.from_adjacency(W), table["y"].to_numpy()
    is_labelled = np.arange(len(y)) % 10 == 0
    classes = table["soil"].where(is_labelled)
    test = partial(sobolab.signal_test, graph, y, null="constant", rng=0)
    yield _time_job("Python: denoise on a network", lambda: sobolab.denoise(graph, y))
    yield _time_job("Python: signal_test with groups", lambda: test(groups=table["farm"]))
    yield _time_job("Python: signal_test with weights", lambda: test(weights=is_labelled))
    yield _time_job("Python: compute_eigenpairs", lambda: sobolab.compute_eigenpairs(graph, 10))
    yield _time_job("Python: propagate_labels", lambda: sobolab.propagate_labels(graph, classes))


def _time_embedding_api(embeddings: pd.DataFrame) -> Iterator[Timing]:
    X, y = embeddings[_EMBEDDING_FEATURES].to_numpy(), embeddings["y"]
    shifts = count(0.01, 0.001)  # new queries in each round, since the last search is cached
    classifier, regressor = sobolab.LaplacianClassifier(), sobolab.LaplacianRegressor()
    yield _time_job("Python: the classifier's fit", lambda: classifier.fit(X, embeddings["kind"]))
    yield _time_job("Python: predict_proba", lambda: classifier.predict_proba(X + 0.01))
    yield _time_job(
        "Python: a wide fit", lambda: regressor.fit(X, y.fillna(0), sample_weight=y.notna())
    )
    yield _time_job("Python: wide intervals", lambda: regressor.predict_interval(X + next(shifts)))


def _time_cli() -> Iterator[Timing]:
    fit_table = "fit", "t.csv", "--target", "y"
    fit_features = *fit_table, "--features", *_FEATURES
    fit_network = *fit_table, "--edges", "edges.csv", "--node", "name"
    yield _time_command("fit --group", *fit_features, "--group", "farm", "--out", "grouped")
    yield _time_command("fit --edges", *fit_network, "--out", "network")
    yield _time_command("fit", *fit_features, "--out", "ungrouped")
    yield _time_command("predict, on a network", "predict", "network", "t.csv")
    for suffix in ("csv", "csv.gz", "parquet", "xlsx"):
        yield _time_command(f"predict, from .{suffix}", "predict", "ungrouped", f"t.{suffix}")
    for name, target in {"classes": "kind", "wide": "y"}.items():
        features = "--features", *_EMBEDDING_FEATURES
        yield _time_command(
            f"fit, {name}", "fit", "wide.csv", "--target", target, *features, "--out", name
        )
        yield _time_command(f"predict, {name}", "predict", name, "wide.csv")


def _time_workflow(n: int) -> Iterator[Timing]:
    dataset = {"path": "t.csv", "target": "y"}
    config = {
        "studies": ["mine"],
        "mine": {"sizes": [n // 4, n, 4 * n]},
        "datasets": {
            "survey": dataset | {"features": _FEATURES},
            "club": dataset | {"edges": "edges.csv", "node": "name"},
            "kinds": {"path": "wide.csv", "target": "kind", "features": _EMBEDDING_FEATURES},
        },
    }
    yield _time_command("new", "new", "mine")
    Path("config").mkdir(exist_ok=True)
    Path("config/config.yaml").write_text(json.dumps(config))
    run_arguments = "run", "--cores", "2"
    yield _time_command("run: a custom study", *run_arguments, "mine")
    yield _time_command("run: three datasets and the report", *run_arguments)
    yield _time_command("run: the paper", *run_arguments, "paper")
    yield _time_command("run: up to date", *run_arguments)
    graph_path = f"results/default/graphs/cube/d3/n{10 * n}/knn8.npz"
    yield _time_command("run: a graph by its path", *run_arguments, graph_path)
    yield _time_command("audit", "audit")
    Path(graph_path).write_bytes(b"")
    yield _time_command("repair", "repair")
    yield _time_command("clean", "clean")
    yield _time_command("explain", "explain", "reports/default/figures/mine.png")
    table_path = "reports/default/tables/mine.csv"
    yield _time_job(
        "Python: fits_behind", lambda: [fit.fitted for fit in sobolab.fits_behind(table_path, -1)]
    )
