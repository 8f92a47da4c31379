"""Date parsing, and the encoding of date and categorical columns of a data frame."""

import numpy as np
import pandas as pd
import pytest

from sobolab import LaplacianRegressor
from sobolab.io.dates import infer_temporal_kind, parse_dates

TIMES = pd.Series(pd.to_datetime(["2024-03-01 00:00", "2023-12-31 18:30", "1999-09-05 07:15"]))
DAYS = np.array([19783, 19722 + 18.5 / 24, 10839 + 7.25 / 24])


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%-d-%-m-%Y"),
        *("%d %b %Y", "%d-%b-%Y", "%B %-d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ"),
        *(
            "%Y-%m-%d %H:%M:%S.%f",
            "%m/%d/%Y %I:%M %p",
            "%d %B %Y, %H:%M",
            "%Y%m%d",
            "%A, %B %d, %Y",
        ),
    ],
)
def test_all_date_formats_parse_to_same_days(date_format):
    text = TIMES.dt.strftime(date_format)
    assert infer_temporal_kind(text) == "date"
    assert parse_dates(text, "day")[0] == pytest.approx(
        DAYS if ":" in date_format else DAYS // 1, abs=1e-9
    )


def test_time_zones_and_month_only_dates_are_parsed():
    text = pd.Series(["1970-01-02T06:00+06:00", "1970-01-02 00:00", "1970-02", "March 1970"])
    assert list(parse_dates(text, "day")[0]) == [1, 1, 31, 59]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'day', row 0 has '01/02/2024'.*day or the month"),
        (["13/02/2024", "02/13/2024"], "'day', row 1 has '02/13/2024'"),
        (["2024-02-28", "2024-02-30"], "row 1 has '2024-02-30'"),
        (["2024-02-28", "2024-02-29 25:00"], "row 1"),
        (["2024-02-28", "soon"], "row 1 has 'soon'"),
        (["13/02/24", "14/02/24"], "century"),
    ],
)
def test_ambiguous_or_invalid_date_raises(cells, message):
    with pytest.raises(ValueError, match=message):
        parse_dates(pd.Series(cells), "day")


def test_all_temporal_dtypes_are_encoded_as_days(rng):
    days = rng.permutation(400)[:60] + 19000
    y = np.sin(days / 40) + rng.normal(0, 0.1, 60)
    timestamps = pd.Series(pd.to_datetime(days, unit="D"))
    expected = LaplacianRegressor().fit(days[:, None], y).fitted_values_
    model = LaplacianRegressor().fit(pd.DataFrame({"day": timestamps}), y)
    tokyo_times = timestamps.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for column in (
        timestamps.dt.as_unit("s"),
        timestamps.dt.date,
        tokyo_times,
        timestamps.dt.strftime("%d %b %Y"),
    ):
        assert model.predict(pd.DataFrame({"day": column})) == pytest.approx(expected)
    durations = pd.DataFrame({"age": pd.to_timedelta(days, unit="D")})
    assert LaplacianRegressor().fit(durations, y).fitted_values_ == pytest.approx(expected)


@pytest.fixture
def soil_data(rng):
    frame = pd.DataFrame({"x": rng.random(90), "soil": ["clay", "sand", "peat"] * 30})
    return frame, frame["x"] + np.tile([0, 1, 3], 30) + rng.normal(0, 0.1, 90)


def test_category_encoding_ignores_case_and_dtype(soil_data):
    frame, y = soil_data
    expected = LaplacianRegressor().fit(frame, y).fitted_values_
    mixed_case = frame["soil"].mask(frame.index < 40, " " + frame["soil"].str.upper())
    for soil in (mixed_case, frame["soil"].astype("category")):
        assert LaplacianRegressor().fit(frame.assign(soil=soil), y).fitted_values_ == pytest.approx(
            expected
        )


def test_unseen_level_warns_and_invalid_queries_raise(soil_data):
    model = LaplacianRegressor().fit(*soil_data)
    queries = pd.DataFrame({"x": 0.5, "soil": ["sand", "chalk"]})
    with pytest.warns(UserWarning, match="from row 1, lie outside"):
        known_level_se, unseen_level_se = model.predict(queries, return_std=True)[1]
    assert unseen_level_se > 5 * known_level_se
    with pytest.raises(ValueError, match="'soil' has no value in row 1"):
        model.predict(queries.assign(soil=["sand", None]))
    with pytest.raises(ValueError, match=r"'x' must hold numbers.* row 1 has 'half'"):
        model.predict(queries.assign(x=[0.5, "half"]))
    with pytest.raises(ValueError, match="must be a data frame"):
        model.predict([[0.5, 1]])


@pytest.mark.parametrize(
    "identifiers", [range(90), [f"plot {i}" for i in range(90)]], ids=["number", "text"]
)
def test_identifier_column_is_excluded_with_warning(identifiers, soil_data):
    frame, y = soil_data
    frame_with_ids = frame.assign(plot_id=identifiers)
    with pytest.warns(UserWarning, match=r"'plot_id' is excluded: .* identifier"):
        model = LaplacianRegressor().fit(frame_with_ids, y)
    assert model.predict(frame_with_ids) == pytest.approx(
        LaplacianRegressor().fit(frame, y).fitted_values_
    )
