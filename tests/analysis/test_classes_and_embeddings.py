import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

from sobolab import LaplacianClassifier, LaplacianRegressor
from sobolab.analysis.fit import fit_table
from sobolab.analysis.predict import predict_table
from sobolab.io.read import ReadOptions
from sobolab.io.sentinels import find_column_sentinels
from sobolab.studies.datasets.analyse import fit_dataset, summarise_fit
from sobolab.studies.datasets.figures import plot_dataset_fit

IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)
NAMES = np.array(["setosa", "versicolor", "virginica"], object)


def test_text_target_matches_the_classifier_and_reloads(fit, predict):
    y = np.where(np.arange(150) % 5, None, NAMES[SPECIES])
    spelt = np.where(np.arange(150) == 145, " virginica", y)
    summary, rows = fit(IRIS.assign(y=spelt))
    model = LaplacianClassifier().fit(IRIS, y)
    assert summary["classes"] == NAMES.tolist() and summary["label_counts"] == [10, 10, 10]
    assert rows["fitted"].tolist() == model.transduction_.tolist()
    assert np.allclose(rows["fitted_probability"], model.label_distributions_.max(axis=1))
    queries = (IRIS + 0.037).iloc[::7, ::-1]
    predictions = predict(queries)
    assert predictions["prediction"].tolist() == model.predict(queries[IRIS.columns]).tolist()
    expected = model.predict_proba(queries[IRIS.columns]).max(axis=1)
    assert np.allclose(predictions["prediction_probability"], expected)
    odd_rows = predict(IRIS[:2].mul([np.nan, 50], axis=0).assign(note="x"))
    assert odd_rows["prediction_note"].tolist() == ["missing feature", "outside the data"]


def test_held_out_accuracy_of_random_classes_is_chance(fit, rng):
    summary, _ = fit({"x": rng.random(600), "y": rng.choice(["a", "b", "c"], 600)})
    confusion = np.array(summary["held_out"]["confusion"])
    assert confusion.sum(axis=1).tolist() == summary["label_counts"]
    assert (
        summary["held_out"]["accuracy"] == confusion.trace() / 600 == pytest.approx(0.33, abs=0.07)
    )


def test_groups_are_held_out_together(fit, rng):
    groups = np.repeat(np.arange(60), 5)
    frame = {
        "x": groups + rng.random(300) / 9,
        "g": groups,
        "y": rng.choice(["a", "b"], 60)[groups],
    }
    ungrouped, grouped = (fit(frame, features=["x"], group=group)[0] for group in (None, "g"))
    assert grouped["held_out"]["accuracy"] < 0.7 < 0.95 < ungrouped["held_out"]["accuracy"]


def test_numbers_and_yes_no_are_classes_only_with_the_flag(fit):
    frame = {"x": np.arange(40) / 4, "y": np.repeat([10, 9], 20)}
    assert fit(frame, classify=True)[0]["classes"] == ["9", "10"]
    frame["y"] = np.repeat(["yes", "no"], 20)
    assert fit(frame, classify=True)[0]["classes"] == ["no", "yes"]
    assert fit(frame)[1]["fitted"].dtype == float


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, -1], {"classify": True}, "add --missing -1"),
        (["a", "b", -1, -1, -1], {}, "add --missing -1"),
        (["a"], {}, "needs 2 to 15 classes, but column 'y' has 1"),
        ([f"id{i}" for i in range(30)], {}, "has 30"),
        (["$1", "$2"], {}, "must hold numbers"),
        (["a", "b"], {"null": 0}, "do not apply"),
    ],
)
def test_invalid_class_column_is_rejected(fit, y, options, message):
    with pytest.raises(ValueError, match=message):
        fit({"x": np.arange(30) / 7, "y": np.resize(y, 30)}, **options)


def test_network_classes_flag_unreachable_nodes_and_stay_text(fit, predict, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,d\ne,f\n")
    frame = {"node": list("abcdef"), "y": ["=1+1", None, None, "<b>x", None, None]}
    summary, rows = fit(frame, edges=tmp_path / "edges.csv", node="node")
    assert rows["fitted"].fillna("").tolist() == ["'=1+1"] * 2 + ["<b>x"] * 2 + [""] * 2
    assert (summary["unreachable"], summary["held_out"]["accuracy"]) == (2, None)
    assert "<b>x" not in (tmp_path / "out" / "index.html").read_text()
    predictions = predict({"node": ["c", "e", "z"]}).astype(object).fillna("")
    assert predictions["prediction"].tolist() == ["<b>x", "", ""]
    notes = ["", "no response in its component", "not in the network"]
    assert predictions["prediction_note"].tolist() == notes


def test_page_shows_accuracy_and_confusion_matrix(fit, browser, tmp_path):
    summary, _ = fit(IRIS.assign(y=NAMES[SPECIES]))
    page = browser.new_page(viewport={"width": 400, "height": 800})
    page.goto((tmp_path / "out" / "index.html").as_uri())
    assert f"{summary['held_out']['accuracy']:.1%}" in page.inner_text("#accuracy")
    assert page.get_by_alt_text("confusion matrix").evaluate("image => image.naturalWidth") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_workflow_step_plots_and_summarises_classes(tmp_path):
    IRIS.assign(y=SPECIES.mask(SPECIES.index % 2 == 0)).to_csv(tmp_path / "t.csv", index=False)
    options = {"target": "y", "features": None, "classify": True}
    (tmp_path / "plot.csv").write_bytes(fit_dataset(tmp_path / "t.csv", options, [])[".csv"])
    table = pd.read_csv(tmp_path / "plot.csv")
    counts = [int(text.get_text()) for text in plot_dataset_fit(table).axes[0].texts[1:]]
    assert sum(counts) == summarise_fit(table)["Rows held out"].item() == 75


def test_parquet_embeddings_match_the_regressor_and_reload(predict, rng, tmp_path):
    position = rng.random(400)
    X = np.sin(np.outer(position, rng.normal(0, 9, 70)) + rng.random(70) * 6)
    y = np.where(np.arange(400) < 60, np.sin(7 * position) + rng.normal(0, 0.1, 400), np.nan)
    frame = pd.DataFrame({"vector": list(X), "other": position, "y": y})
    frame[:300].to_parquet(tmp_path / "t.parquet")
    summary = fit_table(tmp_path / "t.parquet", "y", ["vector"], tmp_path / "out")
    model = LaplacianRegressor().fit(X[:300], y[:300], ~np.isnan(y[:300]))
    assert len(summary["features"]) == 70 and summary["pvalue"] == 0.001
    assert summary["held_out_rmse"]["sobolab"] < 0.3 * summary["held_out_rmse"]["mean"]
    assert np.allclose(pd.read_csv(tmp_path / "out" / "fitted.csv")["fitted"], model.fitted_values_)
    predictions = predict(frame[300:], "new.parquet")
    expected = [*model.predict(X[300:], return_std=True), *model.predict_interval(X[300:])]
    columns = ["prediction", "prediction_se", "prediction_low", "prediction_high"]
    assert np.allclose(predictions[columns].T, expected)
    pd.DataFrame({"vector": list(np.c_[X, X])}).to_parquet(tmp_path / "long.parquet")
    with pytest.raises(ValueError, match="'vector' has 140 elements, but the model has 70"):
        predict_table(tmp_path / "out", tmp_path / "long.parquet", ReadOptions())


def test_sparse_pixels_are_not_sentinels_but_a_code_is():
    pixels = 15 * load_digits().data
    pixels[:, 0], pixels[5, 20] = np.resize([0, 0, 1, 99], len(pixels)), 9999
    assert {i: x for i, x in enumerate(find_column_sentinels(pixels)) if x} == {20: [9999]}
