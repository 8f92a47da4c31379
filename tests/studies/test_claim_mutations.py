"""Mutation tests: each claim holds on the reference tables, and fails on a mutated table."""

from fnmatch import fnmatch

import pandas as pd
import pytest
from reference import REFERENCE_DIRECTORY, Replay, list_default_jobs

from sobolab.pipeline.config import BUILT_IN_STUDIES
from sobolab.studies.power import claims as power
from sobolab.studies.rates import claims as rates
from sobolab.studies.spectrum import claims as spectrum


def read_reference_table(name):
    return pd.read_csv(REFERENCE_DIRECTORY / "tables" / f"{name}.csv")


# (pattern of the claim ids that must fail, table name, row query, assignment to those rows)
MUTATIONS = [
    ("figure1.*", "figure1", "d > 0", "mse = mse * n ** 0.2"),
    ("estimation.theorem.d[1-3]", "rates", "d < 4", "risk_theorem = n ** (-2 / (3 + d))"),
    ("estimation.theorem.*", "rates", "d > 0", "risk_theorem = risk_control"),
    ("estimation.rate.*", "rates", "d > 0", "risk = risk_control"),
    ("estimation.constant.*", "rates", "d > 0", "continuum = continuum / 2"),
    ("estimation.M.*", "sobolev_radius", "d > 0", "risk = risk * M ** 0.25"),
    ("estimation.tilted", "density", "d > 0", "risk_theorem = risk_control"),
    ("estimation.bound", "bias_variance", "n > 0", "share_within = 0.5"),
    ("spline.estimation.d1", "spline", "task == 'estimate'", "risk_theorem = risk_control"),
    ("spline.testing.d1", "spline", "task == 'test'", "radius2_theorem = radius2_unsmoothed"),
    ("spline.objective.*", "spline_refined", "d > 1", "objective = objective + 0.1"),
    ("spline.refined.*", "spline_refined", "d > 1", "risk = risk * 0.9"),
    ("spline.inconsistent.*", "spline_refined", "d > 1", "interpolating_penalty = 1.0"),
    ("voronoi.ratio", "voronoi", "n > 0", "outside = 1.0"),
    ("weyl.exponent.*", "weyl_exponent", "d > 0", "eigenvalue = eigenvalue * k ** (0.25 / d)"),
    ("weyl.bounds.*", "weyl_bounds", "d > 0", "A = A / radius ** 2"),
    ("weyl.[lu][op]*", "weyl_bounds", "d > 0", "A = A * radius"),
    ("weyl.limit.*", "weyl_limit", "d > 0", "continuum = continuum * (d + 2)"),
    ("energy.limit.*", "energy", "d > 0", "corrected = corrected * (d + 2)"),
    ("degree.max", "degrees", "d > 0", "ratio = 2 * ratio"),
    ("testing.[tg]*.d[1-3]", "critical_radius", "d < 4", "radius2_theorem = radius2_unsmoothed"),
    ("testing.theorem.d[45]", "critical_radius", "d > 3", "radius2_theorem = n ** -0.43"),
    ("testing.M.*", "testing_radius", "d > 0", "radius2 = radius2 * M ** 0.25"),
    ("testing.type_two.*", "type_two", "n > 0", "missed = missed_control"),
    ("testing.level.*", "levels", "n > 0", "rate = rate + 0.06"),
    ("testing.power.*", "power_curves", "n > 0", "computed = computed ** 0.5"),
    ("manifold.estimation.theorem.*", "torus_rates", "d > 0", "risk_theorem = n ** (-1 / (1 + d))"),
    ("manifold.testing.[tg]*", "torus_testing", "d > 0", "radius2_theorem = radius2_unsmoothed"),
    ("manifold.[ac]*", "embeddings", "n > 0", "risk = n ** (-4 / (2 + ambient))"),
    ("radius.R*", "graph_radius", "radius > lowest", "ratio = ratio * radius / lowest"),
    ("kernel.rate.*", "kernels", "d > 0", "risk_theorem = n ** (-2 / (3 + d))"),
    ("kernel.limit.*", "energy_limits", "case != 'tilted'", "ratio = ratio_control"),
    ("energy.tilted", "energy_limits", "case == 'tilted'", "ratio = ratio_control"),
    ("estimation.[kl]*", "rough_signals", "case != 'jump'", "risk = n ** -0.4"),
    ("overfit.flat.k*", "overfitting_spaces", "d > 0", "risk = risk * n ** -0.2"),
    ("overfit.flat.d*", "overfitting", "d > 0", "risk = risk * (n / 100) ** -0.14"),
    ("overfit.decile.*", "overfitting", "d > 0", "decile = decile_smoother"),
    ("overfit.plateau.*", "overfitting", "d > 0", "risk = risk / 2"),
    ("overfit.stall.*", "overfitting_spaces", "d > 0", "risk = n ** -0.55"),
    ("overfit.least_norm.k*", "overfitting_spaces", "d > 0", "least_norm = least_norm * n ** 0.4"),
    ("overfit.certificate.k*", "overfitting_spaces", "n == 180", "gamma = gamma + 0.5"),
    ("overfit.certificate.d*", "overfitting", "n in [400, 500]", "gamma = gamma + 0.3"),
    ("overfit.certificate.d*", "overfitting", "n in [400, 500]", "gamma = gamma * 0 / 0"),
    ("overfit.concentration", "overfitting", "d > 0", "se = risk / 100"),
    ("overfit.loss.*", "overfitting_settings", "d > 0", "risk = risk * (n / 800) ** -0.14"),
    ("overfit.noise.*", "overfitting_settings", "d > 0", "risk = risk * (n / 800) ** -0.14"),
    ("overfit.[ht]*", "overfitting_settings", "d > 0", "risk = risk * (n / 800) ** -0.14"),
    ("overfit.least_risk", "overfitting_edges", "p < 2", "value = value * (n / 6400) ** -0.14"),
    ("overfit.benign", "overfitting_edges", "p < 2", "value = n ** -0.1"),
    (
        "overfit.least_norm.d*",
        "overfitting_proof",
        "panel == 'least_norm'",
        "value = value * n ** 0.2",
    ),
    ("overfit.norm.*", "overfitting_proof", "panel == 'norm'", "value = n * 1.0"),
    ("overfit.gamma.*", "overfitting_proof", "panel == 'gamma'", "value = value * gamma"),
    ("overfit.subset", "overfitting_proof", "panel == 'subset'", "value = value / 2"),
    ("overfit.sum", "overfitting_proof", "panel == 'sums'", "value = value * n ** 0.2"),
    ("overfit.moved_point", "overfitting_proof", "panel == 'moved'", "value = control"),
    (
        "overfit.indegree",
        "overfitting_proof",
        "panel == 'indegree' and d == 2",
        "value = value + 4",
    ),
    ("estimation.family", "exact_risk", "n > 0", "ratio = 1.5 * ratio"),
    ("radius.empty", "radius_ranges", "d > 0", "lower = lower / 2"),
    ("manifold.knn", "embeddings", "estimator == 'tuned k'", "risk = 3 * risk"),
    ("open.variance*", "open_variance", "d > 4", "variance = u ** (-d / 2)"),
    ("open.boundary_bias", "open_boundary", "n > 0", "ramp = cosine"),
    (
        "open.knn_estimation.*",
        "open_questions",
        "task == 'estimate'",
        "risk_theorem = risk_theorem * n ** 0.1",
    ),
    (
        "open.knn_testing.*",
        "open_questions",
        "task == 'test'",
        "radius2_theorem = radius2_unsmoothed",
    ),
    ("open.knn_density", "open_density", "n > 0", "ratio = 1.8"),
    ("open.plateau.*", "open_plateau", "d > 0", "predicted = 1 / d"),
    ("open.classification.*", "open_plateau", "d == 3", "error = error * n ** -0.14"),
    ("erratum.corollary4_5", "overfitting_proof", "panel == 'oscillation'", "value = 1.0"),
]


@pytest.mark.parametrize("study", BUILT_IN_STUDIES)
def test_reference_tables_reproduce_recorded_verdicts(study):
    actual = Replay().judge_study(study)["verdict"]
    expected = pd.read_csv(REFERENCE_DIRECTORY / "claims.csv", index_col="id")["verdict"]
    assert actual.to_dict() == expected[actual.index].to_dict()


@pytest.mark.parametrize(("claim_pattern", "table_name", "row_query", "assignment"), MUTATIONS)
def test_claims_fail_on_mutated_table(claim_pattern, table_name, row_query, assignment):
    def mutate_table(table):
        original = table.query(row_query)
        mutated = original.eval(assignment)
        # Rescale the standard error, to preserve the relative error of the mutated column.
        column = assignment.split()[0]
        se_column = "se" + "_theorem" * column.endswith("_theorem")
        se_column = f"{column}_se" if f"{column}_se" in table else se_column
        if se_column in table and column != "se":
            mutated[se_column] *= mutated[column] / original[column]
        return pd.concat([table.drop(original.index), mutated]).sort_index()

    study = list_default_jobs()[f"reports/default/tables/{table_name}.csv"].rule.partition("_")[2]
    verdicts = Replay(**{table_name: mutate_table}).judge_study(study)["verdict"]
    assert {
        verdict for claim_id, verdict in verdicts.items() if fnmatch(claim_id, claim_pattern)
    } == {"fails"}


def test_mutations_cover_every_theorem_and_open_claim():
    claims = pd.read_csv(REFERENCE_DIRECTORY / "claims.csv").query("kind in ['theorem', 'open']")
    patterns = [pattern for pattern, *_ in MUTATIONS]
    assert not [
        claim_id
        for claim_id in claims["id"]
        if not any(fnmatch(claim_id, pattern) for pattern in patterns)
    ]


def test_erratum_is_refuted_only_by_counterexample():
    energy, levels = read_reference_table("energy"), read_reference_table("levels")
    counterexamples = [
        rates.judge_lemma3_erratum(),
        rates.judge_lemma14_erratum(),
        spectrum.judge_lemma18_erratum(),
        spectrum.judge_energy_erratum(energy),
        power.judge_permutation_erratum(levels),
    ]
    assert {claim.verdict for claim in counterexamples} == {"refuted"}
    assert all(claim.measured <= claim.expected for claim in counterexamples[:3])
    conforming_cases = [
        rates.judge_lemma3_erratum(S=1),
        rates.judge_lemma14_erratum(n=10),
        spectrum.judge_lemma18_erratum(B=1),
        spectrum.judge_energy_erratum(energy.assign(energy=energy["printed"])),
        power.judge_permutation_erratum(levels.assign(rate=1.0)),
    ]
    assert {claim.verdict for claim in conforming_cases} == {"fails"}
