"""Every public function treats a Polars, Arrow or Arrow-backed frame as a pandas frame."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sobolab

CONVERTERS = {
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "pandas on arrow": lambda frame: pa.Table.from_pandas(frame).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
}


@pytest.fixture(params=CONVERTERS)
def convert(request):
    return CONVERTERS[request.param]


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"])
    return frame.assign(
        soil=["clay", "sand", "peat"] * 20,
        crop=pd.Categorical(rng.choice(["oats", "rye"], 60)),
        day=pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(60), "D"),
        wait=pd.to_timedelta(rng.integers(100, size=60), "min"),
        is_wet=rng.random(60) < 0.5,
        farm=[f"farm {i}" for i in range(12)] * 5,
        weight=rng.integers(1, 4, 60),
        y=frame["a"] + np.tile([0, 1, 3], 20) + rng.normal(0, 0.1, 60),
    )


def test_regressor_accepts_any_frame(convert, frame):
    def predict_intervals(convert):
        X, data = convert(frame.loc[:, :"is_wet"]), convert(frame)
        model = sobolab.LaplacianRegressor().fit(X, data["y"], data["weight"], data["farm"])
        assert list(model.feature_names_in_) == list(frame.loc[:, :"is_wet"])
        return np.array(model.predict_interval(X))

    assert predict_intervals(convert) == pytest.approx(predict_intervals(pd.DataFrame))


def test_functions_accept_any_frame(convert, frame):
    def compute_results(convert):
        X, data = convert(frame[["a", "b"]]), convert(frame)
        graph = sobolab.knn_graph(X, 6)
        return np.r_[
            sobolab.smooth(sobolab.radius_graph(X, 0.3), data["y"], 1.0),
            sobolab.smooth(graph, X, 1.0).ravel(),
            sobolab.denoise(graph, data["y"], data["weight"]).values,
            sobolab.signal_test(graph, data["y"], groups=data["farm"], rng=0).pvalue,
            sobolab.interpolate(X, data["y"], k=2, p=2)(X),
        ]

    assert compute_results(convert) == pytest.approx(compute_results(pd.DataFrame))


def test_null_feature_is_reported(convert, frame):
    X = convert(frame[["a", "soil"]].mask(frame.index.to_series() == 7, axis=0))
    with pytest.raises(ValueError, match="'a' has no value in row 7"):
        sobolab.LaplacianRegressor().fit(X, frame["y"])
