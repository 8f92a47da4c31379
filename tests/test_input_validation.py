"""Every public entry point validates its input alike, and finite input never gives NaN."""

import datetime
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sobolab
from sobolab import LaplacianRegressor, memory

N = 12
X, Y = np.linspace(0, 1, N), np.sin(np.arange(N))
GRAPH = sobolab.knn_graph(X, 3)


def reshape_to_column(values):
    return values.to_frame() if isinstance(values, pd.Series) else np.reshape(values, (-1, 1))


# Each entry point, as a function of one of its array arguments.
ENTRY_POINTS = {
    "knn_graph": lambda v: sobolab.knn_graph(v, 2),
    "radius_graph": lambda v: sobolab.radius_graph(v, 1),
    "smooth y": lambda v: sobolab.smooth(GRAPH, v, 1),
    "smooth weights": lambda v: sobolab.smooth(GRAPH, Y, 1, v),
    "smooth rho": lambda v: sobolab.smooth(GRAPH, Y, v),
    "signal_test y": lambda v: sobolab.signal_test(GRAPH, v),
    "signal_test null": lambda v: sobolab.signal_test(GRAPH, Y, null=v),
    "interpolate X": lambda v: sobolab.interpolate(v, Y),
    "interpolate y": lambda v: sobolab.interpolate(X, v),
    "an interpolant": lambda v: sobolab.interpolate(X, Y)(v),
    "regressor X": lambda v: LaplacianRegressor().fit(reshape_to_column(v), Y),
    "regressor y": lambda v: LaplacianRegressor().fit(X[:, None], v),
    "regressor weights": lambda v: LaplacianRegressor().fit(X[:, None], Y, v),
    "predict": lambda v: LaplacianRegressor().fit(X[:, None], Y).predict(reshape_to_column(v)),
}
DAYS = np.datetime64("2020-01-01") + np.arange(N)
INVALID_INPUTS = {
    "masked": (np.ma.masked_equal([9999, *range(1, N)], 9999), "NaN"),
    "dates": (DAYS.astype("datetime64[ns]"), "not dates"),
    "dates in a series": (pd.Series(DAYS).dt.tz_localize("UTC"), "not dates"),
    "dates as objects": ([datetime.date(2020, 1, 1 + i) for i in range(N)], "not dates"),
    "durations": (DAYS - DAYS[0], "not dates"),
    "complex": (X + 1j, "(?i)complex"),
}
# The regressor accepts a data frame's dates as a feature.
REJECTED_CASES = [
    case
    for case in product(ENTRY_POINTS, INVALID_INPUTS)
    if case != ("regressor X", "dates in a series")
]


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(("entry_point", "input_name"), REJECTED_CASES)
def test_entry_points_reject_lossy_float_conversion(entry_point, input_name):
    values, message = INVALID_INPUTS[input_name]
    with pytest.raises(ValueError, match=message):
        ENTRY_POINTS[entry_point](values)


def test_masked_response_with_zero_weight_equals_nan():
    y = np.ma.masked_equal([*Y[:5], -9999, *Y[6:]], -9999)
    weights = 1.0 * ~y.mask
    masked, with_nan = (
        LaplacianRegressor().fit(X[:, None], v, weights) for v in (y, y.filled(np.nan))
    )
    np.testing.assert_array_equal(masked.fitted_values_, with_nan.fitted_values_)


@pytest.mark.parametrize(
    ("process_cgroups", "files", "variables", "expected"),
    [
        ("0::/job/step", {"job/memory.max": 3000, "job/step/memory.max": "max"}, {}, 3000),
        ("0::/", {"memory.max": 2000}, {}, 2000),
        ("4:cpu,memory:/gone\n1:pids:/", {"memory/memory.limit_in_bytes": 1000}, {}, 1000),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "7"}, 7 * 2**20),
        ("0::/", {}, {"SLURM_MEM_PER_CPU": "2", "SLURM_CPUS_ON_NODE": "3"}, 6 * 2**20),
    ],
)
def test_memory_limit_is_read_from_cgroups_and_slurm(
    process_cgroups, files, variables, expected, tmp_path, monkeypatch
):
    for name, text in {"cgroup": process_cgroups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_PROCESS_CGROUP_PATH", tmp_path / "cgroup")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert memory.get_allowed_memory_bytes() == expected


def make_log_uniform_strategy(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


@st.composite
def draw_sample(draw, max_d=4, max_exponent=12):
    """Draw points and responses with ties, zeros and near-duplicates, at widely varying scales."""
    n, d = draw(st.integers(2, 14)), draw(st.integers(1, max_d))
    values = st.one_of(st.integers(-2, 2).map(float), st.floats(-1, 1).map(lambda x: round(x, 6)))
    points = draw(arrays(float, (n, d), elements=values, fill=st.nothing()))
    y = draw(arrays(float, n, elements=values, fill=st.nothing()))
    return points * draw(make_log_uniform_strategy(-max_exponent, max_exponent)), y * draw(
        make_log_uniform_strategy(-90, 90)
    )


@given(
    draw_sample(),
    st.one_of(st.just(0), make_log_uniform_strategy(-12, 12)),
    st.sampled_from([1, 2]),
    st.data(),
)
def test_graph_functions_return_finite_values(sample, rho, order, data):
    points, y = sample
    if data.draw(st.booleans()):
        graph = sobolab.knn_graph(points, data.draw(st.integers(1, len(y) - 1)))
    else:
        radius = (abs(points).max() or 1) * data.draw(make_log_uniform_strategy(-2, 1))
        graph = sobolab.radius_graph(
            points, radius, data.draw(st.sampled_from(["boxcar", "gaussian"]))
        )
    null, groups = data.draw(st.sampled_from([0, "constant"])), np.arange(len(y)) % 6
    options = {"groups": groups} if len(y) > 6 and data.draw(st.booleans()) else {}
    test = sobolab.signal_test(graph, y, rho, null, n_resamples=19, rng=0, **options)
    assert 0 < test.pvalue <= 1 and np.isfinite([test.statistic, *test.null_distribution]).all()
    assert np.isfinite(sobolab.smooth(graph, y, rho, order=order)).all()
    assert np.isfinite(sobolab.eigenvalues(graph)).all()
    assert graph.n_components - 1e-3 <= sobolab.degrees_of_freedom(graph, rho) <= graph.n + 1e-3


@pytest.mark.filterwarnings("ignore:.*outside the data")
@given(draw_sample())
def test_regressor_returns_finite_values(sample):
    points, y = sample
    model = LaplacianRegressor().fit(points, y)
    results = model.predict(2 * points), model.fitted_values_, model.standard_errors_
    assert np.isfinite(
        [*np.concatenate(results), model.noise_level_, model.degrees_of_freedom_]
    ).all()


SPACES = st.one_of(
    st.tuples(st.just(1), st.just(1), st.floats(1.01, 60), st.none()),
    st.tuples(st.integers(1, 5), st.integers(3, 7), st.just(2), st.none()),
    st.tuples(st.integers(1, 4), st.floats(2.1, 16), st.just(2), st.none()),
    st.tuples(st.integers(1, 3), st.integers(1, 3), st.floats(3.01, 40), st.just("bump")),
)


@given(draw_sample(max_d=5, max_exponent=4), SPACES)
def test_interpolation_returns_finite_values_or_raises(sample, space):
    (points, y), (d, k, p, method) = sample, space
    points, rows = np.unique(points[:, :d], axis=0, return_index=True)
    with suppress(ValueError):  # ill-conditioning, or no certificate
        f = sobolab.interpolate(points, y[rows], k, p, method)
        assert f(points) == pytest.approx(y[rows], abs=1e-5 * abs(y).max())
        assert np.isfinite(f(1.5 * points + 0.1)).all() and np.isfinite(f.norm)
        assert method == "bump" or 1 <= f.gamma < np.inf
