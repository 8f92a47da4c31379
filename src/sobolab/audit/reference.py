"""Compare a report with the reference: the committed tables and figures of the default run."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.artifacts.atomic import write_bytes
from sobolab.artifacts.formats.table import decode_table
from sobolab.audit.recompute import are_images_close

REFERENCE_DIRECTORY = Path("reports", "reference")
# The tolerance of a value is RTOL * abs(value) + ATOL * (the largest magnitude in its column).
RTOL, ATOL = 1e-3, 1e-7
# A claim may measure a slope near 0, so its tolerance adds this fraction of min(high - low, 1).
_CLAIM_RANGE_TOLERANCE = 0.01
_TABLE_PATTERNS = ("claims.csv", "tables/*.csv")
_FIGURE_PATTERNS = ("figures/*.png",)
_REFERENCE_PATTERNS = (*_TABLE_PATTERNS, *_FIGURE_PATTERNS)
_MAX_LISTED_ROWS = 5


def list_table_differences(
    report_directory: Path, reference_directory: Path = REFERENCE_DIRECTORY
) -> Iterator[str]:
    """Yield a line for each table or value that differs from the reference."""
    actual_names = _list_files(report_directory, _TABLE_PATTERNS)
    expected_names = _list_files(reference_directory, _TABLE_PATTERNS)
    yield from (
        f"{name}: only in {report_directory}" for name in sorted(actual_names - expected_names)
    )
    # Without claims.csv the report is partial: `snakemake figures` writes only the plotted tables.
    if (report_directory / "claims.csv").exists():
        yield from (
            f"{name}: only in {reference_directory}"
            for name in sorted(expected_names - actual_names)
        )
    for name in sorted(actual_names & expected_names):
        actual = _read_table(report_directory / name)
        expected = _read_table(reference_directory / name)
        if list(actual) != list(expected) or len(actual) != len(expected):
            yield (
                f"{name}: had {len(expected)} rows of {list(expected)}, "
                f"has {len(actual)} rows of {list(actual)}"
            )
            continue
        is_claims = name == Path("claims.csv")
        extra_atol = (
            _CLAIM_RANGE_TOLERANCE * (expected["high"] - expected["low"]).clip(upper=1).to_numpy()
            if is_claims
            else 0
        )
        for column in actual:
            changed_rows = np.flatnonzero(
                ~_compare_columns(actual[column], expected[column], extra_atol)
            )
            for row in changed_rows[:_MAX_LISTED_ROWS]:
                location = actual["id"][row] if "id" in actual else f"line {row + 2}"
                change = f"was {expected[column][row]}, is {actual[column][row]}"
                yield f"{name}, {location}, {column}: {change}"
            if len(changed_rows) > _MAX_LISTED_ROWS:
                yield f"{name}, {column}: and {len(changed_rows) - _MAX_LISTED_ROWS} more rows"


def list_changed_figures(
    report_directory: Path, reference_directory: Path = REFERENCE_DIRECTORY
) -> Iterator[str]:
    """Yield a line for each figure that is new, is missing, or differs in its pixels."""
    actual_names = _list_files(report_directory, _FIGURE_PATTERNS)
    expected_names = _list_files(reference_directory, _FIGURE_PATTERNS)
    for name in sorted(actual_names | expected_names):
        if name not in expected_names or name not in actual_names:
            yield f"{name}: {'added' if name in actual_names else 'removed'}"
        elif not are_images_close(
            (report_directory / name).read_bytes(), (reference_directory / name).read_bytes()
        ):
            yield f"{name}: changed"


def update_reference(
    report_directory: Path, reference_directory: Path = REFERENCE_DIRECTORY
) -> list[str]:
    """Replace the reference with the report's files. Return the ids of the failing claims."""
    names = _list_files(report_directory, _REFERENCE_PATTERNS)
    if not (report_directory / "claims.csv").is_file():
        raise ValueError(f"{report_directory} is not a complete report: it has no claims.csv")
    if reference_directory == REFERENCE_DIRECTORY and report_directory.name != "default":
        raise ValueError(
            f"{REFERENCE_DIRECTORY} is reserved for the run named default, got "
            f"{report_directory}: pass --reference DIR"
        )
    obsolete_names = (
        _list_files(reference_directory, _REFERENCE_PATTERNS) - names
        if (reference_directory / "claims.csv").exists()
        else set()
    )
    for name in names:
        write_bytes(reference_directory / name, (report_directory / name).read_bytes())
    for name in obsolete_names:
        (reference_directory / name).unlink()
    return list(_read_table(report_directory / "claims.csv").query("verdict == 'fails'")["id"])


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return decode_table(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not a readable table: {error}") from None


def _list_files(directory: Path, patterns: tuple[str, ...]) -> set[Path]:
    if not any(path for pattern in _REFERENCE_PATTERNS for path in directory.glob(pattern)):
        raise ValueError(f"{directory} holds no report: it has no claims, tables or figures")
    return {path.relative_to(directory) for pattern in patterns for path in directory.glob(pattern)}


def _compare_columns(
    actual: pd.Series, expected: pd.Series, extra_atol: np.ndarray | float
) -> np.ndarray:
    """Return a mask of the rows that agree: floats within tolerance, other values exactly."""
    kinds = {actual.dtype.kind, expected.dtype.kind}
    if "f" in kinds and kinds <= {"f", "i"}:
        scale = np.max(expected.abs().to_numpy(), where=np.isfinite(expected.to_numpy()), initial=0)
        return np.isclose(
            actual, expected, rtol=RTOL, atol=ATOL * scale + extra_atol, equal_nan=True
        )
    return ((actual == expected) | (actual.isna() & expected.isna())).to_numpy()
