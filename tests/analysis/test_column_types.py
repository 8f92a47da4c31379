"""The typing of columns in files, and the decisions that a model keeps for `predict`."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sobolab import LaplacianRegressor
from sobolab.analysis.fit import fit_table
from sobolab.io.column_types import build_feature, encode_values, infer_kind
from sobolab.io.read import ReadOptions, read_table


def encode_cells(cells):
    values = pd.Series(cells)
    feature = build_feature("t", infer_kind(values), values, np.zeros(len(values)))
    return feature.kind, encode_values(feature, values)


def test_zone_offsets_have_the_sign_of_iso_8601():
    cells = ["Tue Jan 02 2024 03:00:00 GMT+0300", "2024-01-02 03:00 UTC+3", "2024-01-01T19:00-05"]
    cells += ["2024-01-02T01:00+01:00[Europe/Paris]", "Tue Jan  2 00:00:00 UTC 2024"]
    kind, days = encode_cells(cells)
    assert kind == "date" and days == pytest.approx([19724] * 5, abs=1e-9)


def test_zone_abbreviation_is_refused_by_name():
    with pytest.raises(ValueError, match="time zone EST is ambiguous"):
        encode_cells(["2024-01-02 12:00 EST", "2024-01-03 12:00 EST"])


@pytest.mark.parametrize(
    ("cells", "kind", "codes"),
    [
        (["1998-99", "1999-00", "2010-11"], "category", [0, 1, 2]),
        (["00.00.00", "06.00.00", "18.00.00"], "duration", [0, 0.25, 0.75]),
        (["1970-01-01 18:00", "1970-01-01 24:00"], "date", [0.75, 1]),
        ([19700102, 19700201], "date", [1, 31]),
    ],
    ids=["seasons", "clock times", "hour 24", "integer dates"],
)
def test_cells_that_resemble_dates_have_expected_kind(cells, kind, codes):
    actual_kind, actual_codes = encode_cells(cells)
    assert actual_kind == kind and actual_codes == pytest.approx(codes)


def test_durations_keep_their_unit(tmp_path, predict):
    hours = np.arange(40.0)
    frame = pd.DataFrame({"wait": pd.to_timedelta(hours, "h").as_unit("ns"), "y": hours})
    frame.to_parquet(tmp_path / "t.parquet")
    fit_table(tmp_path / "t.parquet", "y", None, tmp_path / "out")
    queries = pd.DataFrame({"wait": pd.to_timedelta([2, 30], "h").as_unit("us")})
    for rows in predict(queries, "new.parquet"), predict({"wait": ["120 min", "30:00:00"]}):
        assert list(rows["prediction"]) == pytest.approx([2, 30], abs=1e-3)


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%Y"])
def test_model_keeps_the_order_of_day_and_month(date_format, fit, predict):
    days = pd.Series(pd.date_range("2022-01-01", periods=70)).dt.strftime(date_format)
    _, rows = fit({"day": days, "y": np.arange(70.0)})
    for queries in days[33:35], ["2022-02-03", "4 Feb 2022"]:
        predictions = predict({"day": queries})["prediction"]
        assert list(predictions) == pytest.approx(list(rows["fitted"][33:35]))


@pytest.mark.parametrize("levels", [["TT", "Tt", "tt"], ["mW", "MW", "kW"]])
def test_levels_that_differ_only_in_case_and_mean_stay_apart(levels, fit, predict, rng):
    fit({"code": levels * 20, "y": np.tile([6, 3, 0], 20) + rng.normal(0, 0.1, 60)})
    assert list(predict({"code": levels})["prediction"]) == pytest.approx([6, 3, 0], abs=0.1)


def test_model_keeps_its_decimal_mark_and_hash_levels(fit, predict):
    x = np.arange(30) / 8
    colours = ["#f00", "red", "#0f0"] * 10
    fit({"x": [f"{value:g}".replace(".", ",") for value in x], "y": x})
    assert predict({"x": ["1,250"]})["prediction"][0] == pytest.approx(1.25, abs=1e-3)
    fit({"y": [0, 1, 2] * 10, "colour": colours})
    assert len(predict({"colour": colours[:3]})) == 3


def test_spellings_of_one_level_are_merged(rng):
    values = pd.Series(["Ash", "ash", "ASH ", "elm"] * 15)
    y = np.tile([1, 1, 1, 4], 15) + rng.normal(size=60)
    assert len(build_feature("tree", "category", values, y).levels) == 2


def test_dash_is_a_level_when_no_marker_is_missing(fit, rng):
    frame = {"grade": ["-", "a", "b"] * 10, "y": rng.random(30)}
    assert (fit(frame)[0]["n"], fit(frame, missing=["none"])[0]["n"]) == (20, 30)


def test_integer_levels_match_their_floats(rng):
    frame = pd.DataFrame({"grade": pd.Categorical([1, 2, 3] * 10)})
    model = LaplacianRegressor().fit(frame, np.tile([0, 5, 2], 10) + rng.normal(0, 0.1, 30))
    predictions = model.predict(pd.DataFrame({"grade": [1.0, 2.0, 3.0]}))
    assert predictions == pytest.approx(model.fitted_values_[:3])


def test_predict_keeps_node_names_above_a_number(fit, predict, tmp_path, rng):
    nodes = ["1987", *(f"user{i}" for i in range(19))]
    pd.DataFrame({"a": nodes[1:], "b": nodes[:-1]}).to_csv(tmp_path / "e.csv", index=False)
    _, rows = fit({"node": nodes, "y": rng.random(20)}, edges=tmp_path / "e.csv", node="node")
    predictions = predict({"node": ["user3", "user4", "1987"]})["prediction"]
    assert list(predictions) == pytest.approx(list(rows["fitted"][[4, 5, 0]]))


@pytest.fixture
def workbook():
    workbook = openpyxl.Workbook()
    for row in ["site", "x", "y"], ["fen", 1, 2], [None, 3, 4], ["moor", 5, 6]:
        workbook.active.append(row)
    return workbook


def read_workbook(workbook, directory):
    workbook.save(directory / "t.xlsx")
    return read_table(directory / "t.xlsx", ["y"], ReadOptions())


def test_hidden_sheet_is_ignored(workbook, tmp_path):
    workbook.copy_worksheet(workbook.active).sheet_state = "veryHidden"
    assert list(read_workbook(workbook, tmp_path).get_column(2)) == ["2", "4", "6"]


def test_merged_cell_applies_to_each_row(workbook, tmp_path):
    workbook.active.merge_cells("A2:A3")
    assert list(read_workbook(workbook, tmp_path).get_column(0)) == ["fen", "fen", "moor"]


@pytest.mark.parametrize("rows", [[3], [2, 3, 4]])
def test_formula_without_stored_value_is_reported(rows, workbook, tmp_path):
    for row in rows:
        workbook.active[f"C{row}"] = f"=B{row}+1"
    with pytest.raises(ValueError, match=f"formula in rows? {rows[0]}.* no stored value"):
        read_workbook(workbook, tmp_path).find_column("y")
