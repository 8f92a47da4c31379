"""End-to-end fits with dates, categories, longitude and latitude, and networks."""

import numpy as np
import pandas as pd
import pytest

from sobolab import Graph, LaplacianRegressor, denoise
from sobolab.analysis.model_figures import plot_surface
from sobolab.analysis.model_file import load_model
from sobolab.estimators.effects import PartialDependence


def test_date_column_is_encoded_as_days(fit, predict, rng):
    days = pd.Series(pd.date_range("2023-01-01", periods=60, freq="5D"))
    y = np.sin(np.arange(60) / 8) + rng.normal(0, 0.1, 60)
    summary, rows = fit({"when": days.dt.strftime("%Y-%m-%d"), "y": y})
    assert summary["kinds"] == ["date"] and rows["when"][1] == "2023-01-06"
    expected = LaplacianRegressor().fit(5.0 * np.arange(60)[:, None], y).fitted_values_
    assert list(rows["fitted"]) == pytest.approx(expected)
    assert list(predict({"When": days.dt.strftime("%d.%m.%Y")})["prediction"]) == pytest.approx(
        expected
    )
    with pytest.raises(ValueError, match=r"'when', row 3 has '01/02/2023'.*day or the month"):
        fit({"when": [f"01/{month:02}/2023" for month in range(1, 13)], "y": y[:12]})


def test_unusable_columns_are_excluded_with_reasons(fit, rng, monkeypatch):
    monkeypatch.setattr("sobolab.estimators.limits.MAX_ROWS", ((8, 1000), (64, 50)))
    frame = {
        "Plot ID": rng.permutation(120),
        "remark": [f"seen on visit {i}" for i in range(120)],
        "farm": [f"f{i % 45}" for i in range(120)],
        "crop": [f"c{i % 12}" for i in range(120)],
        "spray": ["None", "copper", "NA"] * 40,
        "acid": rng.permutation(120),
        "y": rng.random(120),
    }
    summary, _ = fit(frame)
    assert (summary["features"], summary["n"]) == (["spray", "acid"], 80)
    reasons = [entry["reason"] for entry in summary["left_out"]]
    causes = ["an identifier", "free text", "45 levels, over", "may have 8 in all"]
    assert all(cause in reason for cause, reason in zip(causes, reasons, strict=True))
    with pytest.raises(ValueError, match=r"'remark' cannot be a feature: .*free text"):
        fit(frame, features=["remark"])


def test_kinds_of_ambiguous_columns_are_inferred(fit, predict, rng):
    frame = {
        "region": ["EU", "NA", "AS"] * 10,
        "rooms": ["1", "2", "2", "3+", "1"] * 6,
        "day": np.arange(20210501, 20210531),
        "price": [f"${x},000.50" for x in range(1, 31)],
        "y": rng.choice(["Yes", "no"], 30),
    }
    summary, rows = fit(frame)
    assert (summary["kinds"], summary["n"]) == (["category", "category", "date"], 30)
    assert "a symbol or a unit" in summary["left_out"][0]["reason"]
    assert rows["fitted"].mean() == pytest.approx(np.mean(frame["y"] == "Yes"), abs=0.05)
    predictions = predict({"region": ["NA"], "rooms": "2", "day": "2021-05-02"})
    assert predictions["prediction"][0] == pytest.approx(rows["fitted"][1])


def test_outliers_get_a_note_and_do_not_hide_the_signal(fit, rng):
    x = rng.random(80)
    summary, rows = fit({"x": x, "y": np.r_[2 * x[:-2] + rng.normal(0, 0.3, 78), 525.5, 710]})
    assert "an outlier in rows 80, 81" in summary["warnings"][0]
    assert list(rows["fitted_note"].dropna().items()) == [(78, "outlier"), (79, "outlier")]
    assert summary["pvalue"] <= 0.01 and summary["held_out_rmse"]["sobolab"] < 0.5


def test_difference_of_two_dates_is_fitted_and_detected(fit, predict, rng):
    start = np.datetime64("2020-01-01") + rng.integers(1000, size=200)
    y = (days := rng.integers(4, size=200)) + rng.normal(0, 0.1, 200)
    summary, rows = fit(frame := {"start": start, "end": start + days, "y": y})
    assert np.std(rows["fitted"] - days) < 0.03 and summary["pvalue"] <= 0.01
    assert np.allclose(
        predict(frame)[["prediction", "prediction_se"]], rows[["fitted", "fitted_se"]]
    )


def test_page_without_a_signal_says_so(fit, tmp_path):
    fit({"x": np.arange(60), "y": [1.5, -1.5] * 30})
    assert "No evidence of a signal" in (tmp_path / "out/index.html").read_text()


def test_singleton_level_produces_warning(fit, rng):
    summary, _ = fit({"soil": ["clay", "sand"] * 10 + ["Clay.", "snad"], "y": rng.random(22)})
    assert summary["warnings"] == ["in 'soil', only one row has 'snad': check the spelling"]


def test_saved_model_with_all_components_reproduces_fit(fit, predict, rng, monkeypatch):
    # Lower the cost limit so that the Gaussian process pools the sites into clusters.
    monkeypatch.setattr("sobolab.estimators.process.posterior._MAX_VARIANCE_COST", 120 * 50**2)
    frame = pd.DataFrame({"lon": rng.uniform(170, 190, 120), "lat": rng.uniform(50, 60, 120)})
    frame = frame.assign(soil=[*"abc"] * 40, farm=rng.integers(15, size=120))
    _, rows = fit(
        frame.assign(y=rng.poisson(frame["lat"] - 49)), lonlat=["lon", "lat"], group="farm"
    )
    predictions = predict(frame.assign(lon=(frame["lon"] + 180) % 360 - 180))
    assert np.allclose(predictions[["prediction", "prediction_se"]], rows[["fitted", "fitted_se"]])
    assert predictions["prediction_low"].min() == 0


def test_importances_and_effects_recover_linear_model(fit, tmp_path, rng):
    X = rng.normal(size=(300, 3))
    summary, _ = fit(
        pd.DataFrame(X, columns=[*"abc"]).assign(y=X @ [0, 3, -1] + rng.normal(0, 0.1, 300))
    )
    assert list(summary["importance"].values()) == pytest.approx([0, 3, 1], abs=0.3)
    effect = PartialDependence.from_predictor(load_model(tmp_path / "out"), X, 2)
    assert np.polyfit(effect.codes, effect.means, 1)[0] == pytest.approx(-1, abs=0.05)


def test_surface_has_true_aspect_and_is_contiguous_across_antimeridian(fit, tmp_path, rng):
    X = np.column_stack([(rng.uniform(170, 190, 60) + 180) % 360 - 180, rng.uniform(55, 65, 60)])
    fit(
        {"lon": X[:, 0], "lat": X[:, 1], "y": X[:, 1] + rng.normal(0, 0.1, 60)},
        lonlat=["lon", "lat"],
    )
    axes = plot_surface(load_model(tmp_path / "out"), X, [0, 1], "y").axes[0]
    assert np.ptp(axes.get_xlim()) < 25 and axes.get_aspect() == pytest.approx(2, rel=0.02)
    assert axes.collections[0].get_array()[[0, -1]].mean(axis=1).tolist() == pytest.approx(
        axes.get_ylim(), abs=0.3
    )


RING_EDGES = [(f"n{i:02}", f"n{(i + 1) % 60:02}", 1 + i % 3) for i in range(60)]


@pytest.fixture
def members(rng):
    """A table of the nodes of RING_EDGES, except the last."""
    y = np.sin(np.arange(59) * np.pi / 30) + rng.normal(0, 0.2, 59)
    return pd.DataFrame({"name": [edge[0] for edge in RING_EDGES[:59]], "y": y})


def format_edges(row_format, header=""):
    return header + "".join(row_format.format(*edge) for edge in RING_EDGES)


@pytest.mark.parametrize(
    "text",
    [
        format_edges("{},{},{}\n", "source,target,weight\n"),
        format_edges("{} {} {}\n", "# a ring\n"),
        format_edges(
            "{1};{0};road;{2},0\n", "Roads of the county\n\nFrom;To;Type;Weight\n"
        ).upper(),
        format_edges("{0}\t{1}\t{2}\n{1}\t{0}\t{2}\n"),
        format_edges("{2},{0}\N{NO-BREAK SPACE},{1}\n", "weight,a,b\n(km),,\n"),
    ],
    ids=["plain", "no header", "spreadsheet", "both directions", "units and reordered columns"],
)
def test_network_fit_matches_denoise(text, members, fit, predict, tmp_path):
    (edges_path := tmp_path / "edges.csv").write_text(text)
    summary, rows = fit(members[::-1], edges=edges_path, node="name")
    upper = np.roll(np.diag([edge[2] for edge in RING_EDGES]), 1, axis=1)
    expected = denoise(
        Graph.from_adjacency(upper + upper.T), [*members["y"], 0], np.arange(60) < 59
    )
    assert list(rows["fitted"][::-1]) == pytest.approx(expected.values[:59])
    assert summary["pvalue"] < 0.01 and summary["graph"]["edges"] == 60
    assert summary["held_out_rmse"]["sobolab"] < summary["held_out_rmse"]["mean"] / 2
    predictions = predict({"name": ["n59", "stranger"]})
    assert predictions["prediction"][0] == pytest.approx(expected.values[59])
    assert predictions["prediction_se"][0] == pytest.approx(expected.standard_errors[59])
    assert predictions["prediction_note"][1] == "not in the network"


def test_replicates_give_the_noise_of_a_network(members, fit, tmp_path, rng):
    (edges_path := tmp_path / "edges.csv").write_text(format_edges("{},{}\n"))
    truth = np.r_[rng.normal(0, 2, 58), 60].repeat(8)  # its replicates confirm the last node
    y = np.r_[333.3, truth[1:] + rng.normal(0, 0.3, 471)]
    summary, rows = fit({"name": members["name"].repeat(8), "y": y}, edges=edges_path, node="name")
    assert summary["noise_level"] == pytest.approx(0.3, rel=0.15)
    assert np.std(rows["fitted"] - truth) < 0.15 and rows["fitted_note"][0] == "outlier"
    page = (tmp_path / "out/index.html").read_text().split('id="extremes"')[1]
    highest, lowest = rows["name"][[rows["fitted"].idxmax(), rows["fitted"].idxmin()]]
    assert page.index("Highest") < page.index(highest) < page.index("Lowest") < page.index(lowest)


def test_network_test_uses_nodes_with_no_row(members, fit, tmp_path):
    (edges_path := tmp_path / "edges.csv").write_text(format_edges("{},{}\n"))
    assert fit(members[::2][:-1], edges=edges_path, node="name")[0]["pvalue"] <= 0.01


def test_network_fit_handles_row_number_column_and_binary_response(fit, predict, tmp_path, rng):
    path_nodes = rng.permutation(40)
    pd.DataFrame({"a": path_nodes[:-1], "b": path_nodes[1:]}).to_csv(
        edges_path := tmp_path / "edges.csv"
    )
    summary, rows = fit(
        {"node": 1.0 * path_nodes, "y": np.arange(40) // 20}, edges=edges_path, node="node"
    )
    assert summary["graph"]["greatest_degree"] == 2 and summary["pvalue"] < 0.01
    values = np.r_[
        rows["fitted"],
        *predict({"node": path_nodes})[["prediction_low", "prediction_high"]].T.to_numpy(),
    ]
    assert (values.min(), values.max()) == (0, 1)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (format_edges("{},{},{}\n") + "n01,n00,9\n", {}, "different weights in rows 1, 61"),
        (format_edges("{},{},-{}\n"), {}, "missing or negative in rows 1"),
        (format_edges("{},{},{}\n") + ",n00,9\n", {}, "blank endpoint in row 61"),
        (format_edges("x{},x{}\n"), {}, "two columns that name nodes"),
        (format_edges("{}\n"), {}, "needs two columns"),
        ("n00,n01\n", {}, "needs 10 nodes"),
        (format_edges("{},{}\n"), {"node": None}, "both --edges and --node"),
        (format_edges("{},{}\n"), {"features": ["name"]}, "cannot be combined with --features"),
    ],
    ids=range(8),
)
def test_invalid_edge_list_reports_cause(text, options, message, members, fit, tmp_path):
    (edges_path := tmp_path / "edges.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        fit(members, **{"edges": edges_path, "node": "name"} | options)
