"""The file names, column names and row notes in the output of `sobolab fit` and `predict`."""

MODEL_FILE = "model.npz"
OUTPUT_FILES = ("fitted.csv", "summary.json", "index.html", MODEL_FILE)
PLOT_DATA_FILE = "numbers.csv"  # written only by the workflow, which plots the fit from it
FITTED_COLUMNS = ("fitted", "fitted_se", "fitted_note")
FITTED_CLASS_COLUMNS = ("fitted", "fitted_probability", "fitted_note")
CLASS_PREDICTION_COLUMNS = ("prediction", "prediction_note", "prediction_probability")
PREDICTION_COLUMNS = (
    "prediction",
    "prediction_note",
    "prediction_se",
    "prediction_low",
    "prediction_high",
)
MISSING_FEATURE, MISSING_RESPONSE = "missing feature", "missing response"
OUTLIER = "outlier"
UNLABELLED_COMPONENT = "no response in its component"
_MAX_LISTED_FEATURES = 30


def format_pvalue(pvalue: float, resample_count: int) -> str:
    """Format `pvalue`, as an upper bound if it is the minimum 1 / (resample_count + 1).

    >>> format_pvalue(0.001, 999), format_pvalue(0.002, 999)
    ('p <= 0.001', 'p = 0.002')
    """
    return f"p {'<=' if round(pvalue * (resample_count + 1)) <= 1 else '='} {pvalue:.3g}"


def format_features(names: list[str]) -> str:
    """List the features, or count them if they are many."""
    if len(names) <= _MAX_LISTED_FEATURES:
        return ", ".join(names)
    return f"{len(names):,} features, from {names[0]} to {names[-1]}"


def format_edge_columns(columns: dict[str, str | None]) -> str:
    weight = f"the weights in {columns['weight']!r}" if columns["weight"] else "unit weights"
    return f"the ends in columns {columns['source']!r} and {columns['target']!r}, with {weight}"
