"""The exhibits' tables, aggregated over replicates.

In the table of a multi-panel figure, the column `panel` names the argument that a row comes from.
"""

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import mean_over_replicates

_SPACE_COLUMNS = ["k", "p", "d"]
_DECILE = 0.1


def tabulate_risks(interpolants: pd.DataFrame, smoothers: pd.DataFrame) -> pd.DataFrame:
    """Tabulate both estimators' risks and the maximum certified gamma, for each d and n."""
    gammas = interpolants.groupby(["d", "n"])["gamma"].agg(gamma="max", certified="count")
    risks = _compare_estimators(interpolants, smoothers, ["d", "n"], "squared")
    return risks.merge(gammas.reset_index())


def tabulate_settings(
    interpolants: pd.DataFrame, smoothers: pd.DataFrame, losses: list[str]
) -> pd.DataFrame:
    """Tabulate both estimators' regrets, for each measured loss, design and noise."""
    by = ["domain", "law", "tilt", "d", "n"]

    def melt_losses(rows: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
        """Convert to long format. Built-in losses are columns; user-defined ones are rows."""
        user_defined = rows.reindex(columns=[*labels, "loss", "regret"]).assign(
            law="gaussian", tilt=0.0
        )
        columns = [name for name in ("squared", *losses) if name in rows]
        built_in = rows[[*labels, *columns]].melt(labels, columns, "loss", "regret")
        return pd.concat([built_in, user_defined.astype({"loss": object})]).dropna()

    interpolant_regrets = melt_losses(interpolants, ["k", "p", *by])
    smoother_regrets = melt_losses(smoothers, by)
    return _compare_estimators(interpolant_regrets, smoother_regrets, ["loss", *by], "regret")


def tabulate_spaces(interpolants: pd.DataFrame, smoothers: pd.DataFrame) -> pd.DataFrame:
    """Tabulate both estimators' risks, the mean `least_norm` and gamma, for each space and n."""
    by = [*_SPACE_COLUMNS, "n"]
    norms = interpolants.groupby(by).agg(
        least_norm=("least_norm", "mean"),
        least_norm_se=("least_norm", "sem"),
        gamma=("gamma", "max"),
    )
    risks = _compare_estimators(interpolants, smoothers, ["d", "n"], "squared")
    table = risks.drop(columns=["decile", "decile_smoother"]).merge(norms.reset_index())
    return table.sort_values(["d", "k", "p", "n"], ignore_index=True)


def tabulate_risk_map(ratio: pd.DataFrame, gamma: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the risk against the ratio kp/d and against gamma."""
    by = [*_SPACE_COLUMNS, "n"]
    max_gammas = ratio.groupby(by)["gamma"].max().reset_index()
    means = _aggregate_means(ratio, by, "squared").merge(max_gammas)
    return _concatenate_panels(
        ratio=means.assign(ratio=(means["k"] * means["p"] / means["d"]).round(3)),
        gamma=gamma[[*by, "stretch", "gamma"]].assign(value=gamma["squared"]),
    )


def _compare_estimators(
    interpolants: pd.DataFrame, smoothers: pd.DataFrame, by: list[str], column: str
) -> pd.DataFrame:
    """Return each estimator's mean (`risk`) and lowest `decile` of `column` over replicates."""

    def aggregate_risks(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        deciles = rows.groupby(by)[column].quantile(_DECILE).to_numpy()
        means = _aggregate_means(rows, by, column)
        return means.rename(columns={"value": "risk"}).assign(decile=deciles)

    smoothed = aggregate_risks(smoothers, by).drop(columns="replicates")
    interpolated = aggregate_risks(interpolants, ["k", "p", *by])
    return interpolated.merge(smoothed, on=by, suffixes=("", "_smoother"))


def tabulate_example_fits(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["d", "is_site", "x1", "x2", "target", "interpolant", "smoother"]].round(3)


def tabulate_plateaus(p: pd.DataFrame, noise: pd.DataFrame) -> pd.DataFrame:
    by = [*_SPACE_COLUMNS, "n", "sigma"]
    return _concatenate_panels(
        p=_aggregate_means(p, by, "squared"), noise=_aggregate_means(noise, by, "squared")
    )


def tabulate_proof_steps(
    least_norm: pd.DataFrame,
    close_pairs: pd.DataFrame,
    norm: pd.DataFrame,
    subset: pd.DataFrame,
    indegree: pd.DataFrame,
    moved: pd.DataFrame,
    sums: pd.DataFrame,
    oscillation: pd.DataFrame,
    balls: pd.DataFrame,
    gamma: pd.DataFrame,
) -> pd.DataFrame:
    """Tabulate one panel per argument. `control` is the statistic `value`, for the control."""
    by, by_space = ["d", "n"], [*_SPACE_COLUMNS, "n"]
    fractions = _aggregate_means(subset, by, "share").assign(
        control=_aggregate_means(subset, by, "share_control")["value"]
    )
    max_changed = moved.groupby(by).agg(
        value=("changed", "max"), control=("changed_control", "max"), replicates=("changed", "size")
    )
    top_deciles = sums.groupby(by)[["sum", "sum_control"]].quantile(1 - _DECILE)
    top_deciles = top_deciles.set_axis(["value", "control"], axis=1)
    return _concatenate_panels(
        least_norm=_aggregate_medians(least_norm, by_space, "least_norm"),
        close_pairs=_aggregate_medians(close_pairs, by_space, "least_norm"),
        norm=_aggregate_medians(norm, by, "energy"),
        subset=fractions,
        indegree=indegree.groupby(by)["indegree"].agg(value="max").reset_index(),
        moved=max_changed.reset_index(),
        sums=top_deciles.assign(replicates=sums.groupby(by).size()).reset_index(),
        oscillation=oscillation[[*_SPACE_COLUMNS, "delta"]].assign(value=oscillation["ratio"]),
        balls=_aggregate_means(balls, by, "in_balls"),
        gamma=gamma[[*by, "shrink", "gamma"]].assign(value=gamma["squared"]),
    )


def tabulate_edge_cases(**interpolants: pd.DataFrame) -> pd.DataFrame:
    """Tabulate medians, because outside the theorem's range one close pair can dominate a mean."""
    rows = pd.concat(table.assign(interpolant=name) for name, table in interpolants.items())
    by = ["interpolant", *_SPACE_COLUMNS, "n"]
    return _concatenate_panels(
        risk=_aggregate_medians(rows, by, "squared"), gamma=_aggregate_medians(rows, by, "gamma")
    )


def _aggregate_means(rows: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    means = mean_over_replicates(rows, by, column).rename(columns={column: "value"})
    return means.assign(replicates=rows.groupby(by).size().to_numpy())


def _aggregate_medians(rows: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Return the medians of `column`, with standard errors that assume lognormal values."""
    log_means = _aggregate_means(rows.assign(**{column: np.log(rows[column])}), by, column)
    medians = rows.groupby(by)[column].median().to_numpy()
    return log_means.assign(value=medians, se=np.sqrt(np.pi / 2) * medians * log_means["se"])


def _concatenate_panels(**panels: pd.DataFrame) -> pd.DataFrame:
    table = pd.concat(panels, names=["panel"]).reset_index(level="panel").reset_index(drop=True)
    integer_columns = table.columns.intersection(["k", "n", "replicates"])
    return table.astype(dict.fromkeys(integer_columns, "Int64"))
