"""Tests of the overfitting study's settings, measurements and claims."""

import json

import numpy as np
import pandas as pd
import pytest
from project import Project
from reference import list_default_jobs
from scipy.optimize import minimize
from scipy.stats import norm as normal

from sobolab import interpolate
from sobolab.designs.sampling import sample
from sobolab.pipeline.config import parse_config
from sobolab.studies.overfitting import least_risk, losses, proof, subset
from sobolab.studies.overfitting.cases import SPACES, Space
from sobolab.studies.overfitting.noise import NOISE_TRANSFORMS
from sobolab.studies.overfitting.singular_kernel import SingularKernelInterpolant
from sobolab.studies.overfitting.spaces.claims import judge_spaces
from sobolab.studies.overfitting.spaces.measure import measure_rescaled_interpolants


def draw_sample(d, n):
    return sample("cube", d, n, 0, np.random.default_rng(0))


def test_smoother_and_interpolant_use_same_samples():
    jobs = list_default_jobs()
    inputs = jobs["reports/default/tables/overfitting.csv"].files["inputs"].values()
    interpolated, smoothed = (
        {jobs[path].files["inputs"]["data"] for path in paths} for paths in inputs
    )
    assert interpolated == smoothed


@pytest.mark.parametrize(
    "section",
    [
        {"plane_sizes": [50, 10**6]},
        {"plane_exponents": [2, 3]},
        {"spaces": [[1, 2, 3]]},
        {"spaces": [[3, 1.1, 3]]},
        {"spaces": [[1.5, 2, 2]]},
        {"spaces": [[2, 2]]},
        {"losses": ["hinge"]},
        {"losses": ["numpy:no_such_loss"]},
        {"map_ratios": [1.05, 1.1], "spaces": [[3, 1.4, 3]], "map_replicates": 2},
        {"line_exponents": [1.5, 2]},
        {"map_size": 100, "sweep_replicates": 2},
    ],
)
def test_invalid_settings_raise(section):
    with pytest.raises(ValueError, match=next(iter(section))):
        parse_config({"overfitting": section})


@pytest.mark.parametrize(
    ("name", "loss", "optimal_offset"),
    [
        ("absolute", abs, 0),
        ("huber", lambda r: r**2 / 2 if abs(r) < 1 else abs(r) - 1 / 2, 0),
        ("pinball", lambda r: max(0.8 * r, -0.2 * r), normal.ppf(0.8)),
        ("quartic", lambda r: r**4, 0),
    ],
)
@pytest.mark.parametrize("error", [-2.33, 0.017, 0.7])
def test_regret_matches_integration(name, loss, optimal_offset, error):
    expected = normal.expect(lambda z: loss(z - error) - loss(z - optimal_offset))
    regret, target = losses.get_regret(losses.LOSSES[name]), np.array([0.4])
    assert regret.compute_optimal_prediction(target) == pytest.approx(
        target + optimal_offset, abs=1e-3
    )
    assert regret(target + error, target) == pytest.approx(expected, rel=5e-3)


def compute_poisson_loss(prediction, y):
    """Return a Poisson deviance of exp(y), whose regret depends on the target and the error."""
    return np.exp(prediction) - np.exp(y) * prediction


def compute_unbounded_loss(prediction, y):
    return prediction - y


def compute_scalar_loss(prediction, y):
    return np.mean((prediction - y) ** 2)


def test_regret_supports_target_dependent_loss():
    targets, predictions = np.array([0.0, 0.37, 1.0]), np.array([-1.0, 2.0, 0.2])
    optimal = targets + 1 / 2  # the logarithm of the mean of exp(y)
    regret = losses.Regret(compute_poisson_loss)
    assert regret.compute_optimal_prediction(targets) == pytest.approx(optimal, abs=1e-4)
    expected = compute_poisson_loss(predictions, optimal) - compute_poisson_loss(optimal, optimal)
    assert regret(predictions, targets) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("loss", "message"),
    [(compute_unbounded_loss, "no prediction"), (compute_scalar_loss, "each pair")],
)
def test_invalid_loss_error_names_the_function(loss, message):
    with pytest.raises(ValueError, match=f"{loss.__name__}.*{message}"):
        losses.Regret(loss)


def serialise_job(job):
    return job.rule, job.call.to_json(), json.dumps(job.files)


def test_changing_losses_or_spaces_does_not_change_main_jobs(tmp_path):
    config = "overfitting={losses: [huber, 'numpy:hypot'], spaces: [[1, 4, 3]]}"
    table = "reports/default/tables/overfitting.csv"
    jobs = Project.create_with_shipped_configs(tmp_path).list_jobs(table, "--config", config)
    assert len(jobs) > 10
    assert set(map(serialise_job, jobs)) <= set(map(serialise_job, list_default_jobs().values()))


def test_rescaled_interpolant_gamma_matches_finite_differences():
    data, (k, p, _) = sample("ball", 1, 12, 0, np.random.default_rng(0)), SPACES[1]
    rows = measure_rescaled_interpolants(data, k, p, [1.5], 1000, np.random.default_rng(0)).rows
    x, y, scale = (
        data["X"][:, 0],
        np.sign(data["noise"] - np.median(data["noise"])),
        rows["stretch"][1],
    )
    grid = np.sort(np.r_[x, np.linspace(-4, 4, 200_001)])
    f = interpolate(scale * x, y, k, p)(scale * grid)
    steps = np.diff(grid)
    lp_norm = np.trapezoid(abs(f) ** p, grid) ** (1 / p)
    norm = lp_norm + (steps @ abs(np.diff(f) / steps) ** p) ** (1 / p)
    assert rows["gamma"] == pytest.approx([1, norm / interpolate(x, y, k, p).norm], rel=1e-3)
    assert rows["squared"][1] < rows["squared"][0] / 2


def build_space_table(space, slope, sizes, replicates):
    n = np.array(sizes)
    rows = {"n": n, "risk": n**slope, "se": 0.01 * n**slope, "risk_smoother": n**-0.5}
    rows |= {
        "least_norm": n**space.norm_exponent,
        "least_norm_se": 0.01 * n**space.norm_exponent,
        "gamma": 1.1,
    }
    return pd.DataFrame(rows | space._asdict() | {"replicates": replicates})


@pytest.mark.parametrize(
    ("p", "slope", "sizes", "replicates", "stall_verdict", "flat_verdict"),
    [
        (2.5, 0.0, [100, 280, 800], 10, "holds", "holds"),
        (2.5, -0.14, [100, 280, 800], 10, "holds", "fails"),
        (2.5, -0.24, [40, 110, 320], 3, "fails", "fails"),
        (2.5, -0.17, [40, 110, 320], 3, "inconclusive", "fails"),
        (2.5, 0.0, [40, 80], 3, "inconclusive", "inconclusive"),
        (4.0, -0.3, [100, 280, 800], 10, "inconclusive", "inconclusive"),  # out of range
    ],
)
def test_space_verdicts_depend_on_slope_and_sizes(
    p, slope, sizes, replicates, stall_verdict, flat_verdict
):
    space = Space(2, p, 4)
    claims = judge_spaces(build_space_table(space, slope, sizes, replicates))
    verdicts = {claim.id.split(".")[1]: claim.verdict for claim in claims}
    assert (verdicts["stall"], verdicts["flat"]) == (stall_verdict, flat_verdict)


@pytest.mark.parametrize(("law", "skewness"), [("skewed", 1.05), ("two-point", 0)])
def test_noise_transforms_are_standardised(law, skewness):
    noise = NOISE_TRANSFORMS[law](normal.ppf((np.arange(100_000) + 0.5) / 100_000))
    moments = [np.mean(noise**j) for j in (1, 2, 3)]
    assert moments == pytest.approx([0, 1, skewness], abs=2e-3)


@pytest.mark.parametrize("p", [1.25, 3])
def test_minimise_risk_matches_scipy_minimize(p):
    knots, knot_values = np.array([-1, -0.2, 0.3, 1]), np.array([0, 1.0, -0.6, 0])
    widths, values = least_risk.minimise_risk(knots, knot_values, p, norm=9.0)
    widths, is_free = widths.ravel(), np.arange(widths.size + 1) % widths.shape[1] > 0
    x = np.r_[-1, np.cumsum(widths) - 1]

    def compute_risk(f):
        return widths @ (f[1:] ** 2 + f[1:] * f[:-1] + f[:-1] ** 2) / 6

    def compute_norm(f):
        slopes = np.hypot(np.diff(f), 1e-7) / widths
        return (widths @ slopes**p) ** (1 / p) + np.trapezoid(abs(f) ** p, x) ** (1 / p)

    def insert_knot_values(free_values):
        f = np.interp(x, knots, knot_values)
        f[is_free] = free_values
        return f

    actual = np.r_[values[:, :-1].ravel(), 0]
    assert actual[~is_free] == pytest.approx(knot_values)
    assert compute_norm(actual) == pytest.approx(9, rel=2e-3)
    norm_constraint = {
        "type": "ineq",
        "fun": lambda free_values: (
            compute_norm(actual) - compute_norm(insert_knot_values(free_values))
        ),
    }
    reference = minimize(
        lambda free_values: np.log(compute_risk(insert_knot_values(free_values))),
        (actual + np.interp(x, knots, knot_values))[is_free] / 2,
        constraints=norm_constraint,
        options={"maxiter": 600, "ftol": 1e-9},
    )
    assert compute_risk(actual) == pytest.approx(np.exp(reference.fun), rel=0.01)


def test_moving_one_point_changes_at_most_five_radii():
    rows = proof.measure_changed_radii(draw_sample(1, 300), 30, np.random.default_rng(0)).rows
    # The bound counts the moved point, and two neighbours at its old and at its new position.
    assert 1 <= rows["changed"].min() < rows["changed"].max() <= 5


def test_subset_fraction_matches_limit():
    fractions = proof.measure_sample_geometry(2, 20_000, 3, np.random.default_rng(0)).rows["share"]
    assert pytest.approx(0.177679, abs=1e-6) == subset.LIMITING_FRACTION
    assert np.mean(fractions) == pytest.approx(subset.LIMITING_FRACTION, abs=0.005)


def test_bump_risk_matches_limit():
    rows = proof.measure_shrinking_bumps(
        draw_sample(1, 20_000), [1, 0.1], np.random.default_rng(0)
    ).rows
    assert rows["squared"] == pytest.approx([0.370719, 0.0370719], rel=0.05)


def test_oscillation_bound_holds_for_order_one_and_fails_for_order_two():
    first_order, second_order = (
        proof.compute_oscillation_ratio(*SPACES[d], [1e-3, 1e-5]).rows["ratio"] for d in (2, 3)
    )
    assert first_order == pytest.approx(1 / (4 * np.pi), rel=0.01)
    assert second_order == pytest.approx(3 / (32 * np.pi) * np.array([1e6, 1e10]), rel=0.01)


@pytest.mark.parametrize("p", [1.25, 3])
def test_least_risk_norm_constraint_is_active(p):
    rows = least_risk.measure_least_risk(draw_sample(1, 500), 1, p, 2.0).rows
    assert rows["gamma"] == pytest.approx(2, rel=2e-3)


def test_singular_kernel_norm_matches_finite_differences():
    data = draw_sample(1, 60)
    f = SingularKernelInterpolant(data["X"][:, 0], data["noise"])
    half_gaps = np.r_[f.bandwidth, np.diff(f.x) / 2, f.bandwidth]
    expected = np.zeros(2)
    for signed_lengths in (-half_gaps[:-1], half_gaps[1:]):
        offsets = np.outer(signed_lengths, np.geomspace(1e-25, 1, 3000))
        values, steps = f.evaluate_near_sites(offsets)[0], np.abs(np.diff(offsets))
        sampled = (values[:, 1:] + values[:, :-1]) / 2, np.diff(values) / steps
        expected += [(steps * np.abs(g) ** 1.25).sum() for g in sampled]
    _, weights, *values_and_slopes = f.build_quadrature()
    assert np.abs(values_and_slopes) ** 1.25 @ weights == pytest.approx(expected, rel=0.01)
