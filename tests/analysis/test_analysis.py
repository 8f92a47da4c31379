import io
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sobolab import LaplacianRegressor
from sobolab.analysis import output
from sobolab.analysis.figures import plot_fit
from sobolab.analysis.fit import fit_table
from sobolab.analysis.model_file import load_model
from sobolab.analysis.output_names import OUTPUT_FILES
from sobolab.cli.main import main

EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "hillside.csv"
HILLSIDE, COORDINATES = pd.read_csv(EXAMPLE_PATH), ["east", "north"]
FEATURES = [*COORDINATES, "cover"]


@pytest.fixture(scope="module")
def hillside_output(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("hillside")
    assert (
        main(["fit", str(EXAMPLE_PATH), "--target", "Moisture", "--out", str(output_directory)])
        == 0
    )
    return output_directory


def test_fit_command_matches_estimator(hillside_output):
    model = LaplacianRegressor().fit(HILLSIDE[FEATURES], HILLSIDE["moisture"])
    fitted = pd.read_csv(hillside_output / "fitted.csv")
    pd.testing.assert_frame_equal(fitted[HILLSIDE.columns], HILLSIDE)
    assert fitted["fitted"].to_numpy() == pytest.approx(model.fitted_values_)
    assert fitted["fitted_se"].to_numpy() == pytest.approx(model.standard_errors_)
    summary = json.loads((hillside_output / "summary.json").read_text())
    assert (summary["n"], summary["rho"], summary["pvalue"]) == (400, model.rho_, 0.001)
    assert (summary["target"], summary["features"]) == ("moisture", FEATURES)
    assert summary["kinds"] == ["number", "number", "category"]
    assert summary["shares"]["process"] > 0.5 > summary["shares"]["graph"] > 0
    assert summary["noise_level"] == pytest.approx(2, rel=0.1)  # the simulated noise level


def test_output_files_are_byte_reproducible(hillside_output, tmp_path):
    fit_table(shutil.copy(EXAMPLE_PATH, tmp_path), "moisture", None, tmp_path / "again")
    for name in OUTPUT_FILES:
        assert (tmp_path / "again" / name).read_bytes() == (hillside_output / name).read_bytes()


def test_predict_uses_saved_model_and_flags_rows(hillside_output, tmp_path, capsys):
    rows = "007;300,5;100; Heather", "008;;5;heather", "009;1e5;1;heather", "010;300;100;tarmac"
    (query_path := tmp_path / "new.csv").write_text("\n".join(["id;NORTH;East;cover", *rows]))
    assert main(["predict", str(hillside_output), str(query_path)]) == 0
    stdout, stderr = capsys.readouterr()
    result = pd.read_csv(io.StringIO(stdout), dtype={"id": str})
    model = LaplacianRegressor().fit(HILLSIDE[FEATURES], HILLSIDE["moisture"])
    query = pd.DataFrame([[100, 300.5, "heather"]], columns=FEATURES)
    expected = np.ravel([*model.predict(query, return_std=True), *model.predict_interval(query)])
    columns = ["prediction", "prediction_se", "prediction_low", "prediction_high"]
    assert list(result.loc[0, columns]) == pytest.approx(expected)
    assert result["prediction"].isna().tolist() == [False, True, False, False]
    assert result["prediction_note"][1:].tolist() == ["missing feature", *["outside the data"] * 2]
    assert result["id"].tolist() == ["007", "008", "009", "010"]
    assert "missing feature: row 3" in stderr


def test_predict_rejects_unknown_format_and_truncated_model(hillside_output, tmp_path, capsys):
    with np.load(hillside_output / "model.npz") as arrays:
        np.savez(tmp_path / "model.npz", **dict(arrays) | {"format": 99})
    assert main(["predict", str(tmp_path), str(EXAMPLE_PATH)]) == 2
    assert "format 99" in capsys.readouterr().err
    (tmp_path / "model.npz").write_bytes((hillside_output / "model.npz").read_bytes()[:500])
    assert main(["predict", str(tmp_path), str(EXAMPLE_PATH)]) == 2
    assert "run sobolab fit again" in capsys.readouterr().err


def test_bit_flip_in_zip_directory_raises_only_value_error(hillside_output, tmp_path):
    content = (hillside_output / "model.npz").read_bytes()
    start, rejection_count = content.index(b"PK\x01\x02"), 0
    for offset, bit in itertools.product(range(start, start + 60), (0, 3, 6)):
        corrupted = bytearray(content)
        corrupted[offset] ^= 1 << bit
        (tmp_path / "model.npz").write_bytes(corrupted)
        try:
            load_model(tmp_path)
        except ValueError as error:
            rejection_count += "run sobolab fit again" in str(error)
    assert rejection_count > 50


def test_table_options_apply_to_fit_and_predict(tmp_path, capsys):
    rows = HILLSIDE[[*COORDINATES, "moisture"]][:40].to_numpy()
    rows[3, 2] = rows[5, 0] = -1e30
    np.savetxt(table_path := tmp_path / "plots.txt", rows)
    table_arguments = [str(table_path), "--names", *COORDINATES, "moisture"]
    fit_arguments = [
        "fit",
        *table_arguments,
        "--target",
        "moisture",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(fit_arguments) == 2
    assert "--missing -1e+30" in capsys.readouterr().err
    assert main([*fit_arguments, "--missing", "-1e+30"]) == 0
    notes = pd.read_csv(tmp_path / "out/fitted.csv")["fitted_note"].dropna()
    assert notes.to_dict() == {3: "missing response", 5: "missing feature"}
    assert main(["predict", str(tmp_path / "out"), *table_arguments]) == 2
    assert main(["predict", str(tmp_path / "out"), *table_arguments, "--missing", "-1e30"]) == 0


def test_group_option_prevents_false_positive_from_shared_noise(fit, rng):
    group = np.repeat(np.arange(40), 8)
    frame = {"x": rng.random(40)[group], "y": rng.normal(size=40)[group], "g": group}
    frame["y"] = frame["y"] + 0.3 * rng.normal(size=320)
    assert fit(frame, features=["x"])[0]["pvalue"] == 0.001
    assert fit(frame, group="g")[0]["pvalue"] > 0.01


def test_too_few_groups_skip_signal_test(fit, tmp_path, rng):
    summary, rows = fit({"x": rng.random(40), "y": rng.random(40), "g": [*"abcd"] * 10}, group="g")
    assert summary["pvalue"] is None and rows["fitted"].notna().all()
    assert "too few" in summary["test"]["caveat"]
    assert "Too few groups to say" in (tmp_path / "out/index.html").read_text()


@pytest.mark.parametrize(
    ("name", "is_sorted", "expects_caveat"),
    [("x", True, True), ("Day", False, True), ("depth", False, False)],
)
def test_sorted_or_time_feature_adds_autocorrelation_caveat(
    name, is_sorted, expects_caveat, fit, tmp_path, rng
):
    x = np.arange(30.0) if is_sorted else rng.permutation(30)
    summary, _ = fit({name: x, "y": x + rng.normal(size=30)})
    test_section = (
        (tmp_path / "out/index.html").read_text().split('id="test"')[1].split("</div>")[0]
    )
    assert (
        ("--group" in test_section)
        == ("--group" in (summary["test"]["caveat"] or ""))
        == expects_caveat
    )


def test_rows_with_missing_values_are_annotated(fit):
    x = np.append(np.arange(40.0), 1000 + np.arange(15))
    y = np.where(x < 100, x, np.nan)
    y[20], x[5] = np.nan, np.nan
    summary, rows = fit({"x": x, "y": y, "code": [f"{i:03}" for i in range(55)]}, features=["x"])
    assert rows["fitted"][20] == pytest.approx(20, abs=0.5)
    assert np.flatnonzero(rows["fitted"].isna()).tolist() == [5, *range(40, 55)]
    notes = ["missing feature", "missing response", "no response in its component"]
    assert rows["fitted_note"][[5, 20, 50]].tolist() == notes
    counts = [summary[key] for key in ("n", "missing_responses", "missing_features", "unreachable")]
    assert counts == [38, 16, 1, 15]
    assert summary["warnings"][0].endswith("row 7")
    assert rows["code"][1] == "001"


def test_constant_response_is_fitted_exactly(fit, rng):
    summary, rows = fit({"x": rng.uniform(size=30), "y": 3})
    assert set(rows["fitted"]) == {3} and summary["pvalue"] == 1


def test_duplicate_rows_produce_warning(fit):
    summary, _ = fit(pd.concat([HILLSIDE[:50]] * 2), "moisture")
    assert summary["warnings"][0].startswith("50 rows repeat")


def test_three_row_table_is_fitted(fit):
    summary, rows = fit({"x": [0, 1, 2], "y": [0, 0, 8]})
    assert (
        summary["n"] == 3 and rows["fitted"].between(0, 8).all() and (rows["fitted_se"] > 1).all()
    )


def test_weights_groups_and_numeric_null_match_estimator(fit, rng):
    X, w, g = rng.uniform(size=(80, 3)), rng.uniform(0.5, 9, 80), rng.integers(8, size=80)
    y = rng.normal(2, w**-0.5)
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(y=y, w=w, g=g, fitted=y)
    summary, rows = fit(frame, weight="w", group="g", null="0", seed=3)
    model = LaplacianRegressor(random_state=3).fit(X, y, w, groups=g)
    assert summary["features"] == [*"abc"]
    assert summary["pvalue"] == pytest.approx(2 / 2**8, abs=0.006)  # the minimum for 8 groups
    assert rows["fitted"].to_numpy() == pytest.approx(model.fitted_values_)
    assert rows["fitted_input"].to_numpy() == pytest.approx(y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["x", "Y"]}, "'y' is passed more than once"),
        ({"features": ["z"]}, "no column 'z'"),
        ({"weight": "w"}, "missing or negative in rows 3, 4"),
        ({"group": "g"}, "needs 3 groups"),
        ({"null": "flat"}, "null must be"),
        ({"seed": -1}, "seed must be"),
        ({"target": "w", "features": ["v"]}, "needs 3 rows"),
    ],
)
def test_invalid_options_write_no_output(options, message, fit, tmp_path):
    frame = {"x": [0, 1, 2, 3], "y": [1, 2, 4, 8], "w": [1, -1, None, 1], "g": [*"aabb"]}
    with pytest.raises(ValueError, match=message):
        fit(frame | {"v": [None, 1, 2, 3]}, **{"features": ["x"]} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", OUTPUT_FILES)
def test_edited_output_file_is_not_overwritten(name, hillside_output, tmp_path):
    output_directory = shutil.copytree(hillside_output, tmp_path / "out")
    (output_directory / name).write_text("mine")
    with pytest.raises(ValueError, match=f"{name} was not written by sobolab fit"):
        fit_table(EXAMPLE_PATH, "moisture", None, output_directory)
    assert (output_directory / name).read_text() == "mine"


def test_input_file_is_not_overwritten(hillside_output):
    with pytest.raises(ValueError, match="would overwrite"):
        fit_table(hillside_output / "fitted.csv", "moisture", None, hillside_output)


def test_interrupted_write_can_be_retried(tmp_path, monkeypatch):
    def write_or_fail_on_b(path, data):
        if path.name == "b":
            raise OSError("disk full")
        path.write_bytes(data)

    output.write_output_files(tmp_path, {"a": b"1", "b": b"1"})
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(output, "write_bytes", write_or_fail_on_b)
        output.write_output_files(tmp_path, {"a": b"2", "b": b"2"})
    output.write_output_files(tmp_path, {"a": b"3", "b": b"3"})
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == b"3"


def test_csv_escapes_spreadsheet_formulas(fit):
    cells = ["=1+1", "@SUM(A1)", " +A1", "-A1", "-2.5", "-", 'a,"b"\nc', "é"]
    _, rows = fit({"x": range(8), "y": range(8), "=name": cells})
    assert rows["'=name"].tolist() == [*(f"'{cell}" for cell in cells[:4]), *cells[4:]]


def test_page_escapes_column_names_and_labels(browser, fit, tmp_path, rng):
    target, feature = '"><b id=bold>y</b>', r"$\cost$ {{ 7 * 7 }}"
    labels = {"kind": [r"$\nope$", "<i>x</i>", "=A1"] * 10, "<i>": "a"}
    fit({feature: rng.uniform(size=30), target: rng.normal(size=30), **labels}, target)
    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_url := (tmp_path / "out" / "index.html").as_uri())
        assert page.inner_text("h1") == target and page.locator("b, i").count() == 0
        assert feature in page.inner_text("#columns")
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
        assert [url for url in requests if not url.startswith("data:")] == [page_url]


def test_plot_fit_draws_fitted_values(hillside_output):
    table = pd.read_csv(hillside_output / "fitted.csv")
    curve = plot_fit(table, ["east"], "moisture").axes[0].lines[0]
    assert sorted(zip(*curve.get_data(), strict=True)) == sorted(
        zip(table["east"], table["fitted"], strict=True)
    )
    scatter = plot_fit(table, COORDINATES, "moisture").axes[1].collections[0]
    assert np.array_equal(scatter.get_array(), table["fitted"])


def test_page_orders_sections_and_separates_standard_error_from_noise(fit, tmp_path, rng):
    x = rng.random(300)
    summary, rows = fit({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.5, 300)})
    assert summary["standard_error"]["median"] == pytest.approx(rows["fitted_se"].median())
    assert summary["standard_error"]["median"] < summary["noise_level"] / 3
    page = (tmp_path / "out/index.html").read_text()
    expected_order = [
        "p &lt;= 0.001",
        f"± {rows['fitted_se'].median():.3g}",
        "A linear model",
        'href="fitted.csv"',
        "at rho = ",
        "Distinct points",
    ]
    assert sorted(expected_order, key=page.index) == expected_order
