"""Parsing of dates as days since 1970-01-01 UTC, and of durations and clock times as days."""

from typing import Literal

import numpy as np
import pandas as pd

from sobolab.checks import Array
from sobolab.io.cell_parsing import describe_first_cell

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (9, 4, 3)  # the full name and its abbreviations
}
# All patterns match lower-case text.
_MONTH, _SEPARATOR = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?", r"[-/. ]"
_YEAR, _TIME = r"(?P<year>\d{4}|\d{2})", r"(?:(?:t|,? +)(?P<time>\d{1,2}[:.]\d.*))?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
COMPACT_DATE_PATTERN = (
    r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])"
)
_PATTERNS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d{{1,2}})(?:[-/.]{_DAY}{_TIME})?",
    COMPACT_DATE_PATTERN,
    rf"{_WEEKDAY}(?:{_DAY}\.?{_SEPARATOR}?)?{_MONTH},?{_SEPARATOR}?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH} +{_DAY} (?P<time>\d\d:\d\d:.*) (?P<year>\d{{4}})",  # as ctime writes
    rf"{_WEEKDAY}{_MONTH} {_DAY},? {_YEAR}{_TIME}",
    rf"(?P<day>\d{{1,2}})[-/.](?P<month>\d{{1,2}})[-/.]{_YEAR}{_TIME}",  # last, as it is ambiguous
)
_CLOCK = (
    r"(?P<hour>\d+)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = (
    r" ?(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: ?[(\[].*| utc)?"
)
_DURATION_PATTERN = r"-?\d+ days?,? \+?\d+:.*|-?p(?:\d+d)?t[\d.hms]+"
_DETECTION_SAMPLE_SIZE = 1000
_ONE_DAY = pd.Timedelta(days=1)


def infer_temporal_kind(text: pd.Series) -> Literal["date", "duration"] | None:
    """Return "date" or "duration" if most of up to 1,000 evenly spaced cells are one."""
    cells = text.iloc[:: len(text) // _DETECTION_SAMPLE_SIZE + 1].str.strip().str.lower()
    years = cells.str.extract(r"^\d\d(\d\d)[-/](\d\d)$").astype(float)
    if ((years[0] + 1) % 100 == years[1]).all():  # seasons, such as 2014-15
        return None
    is_date = np.any([cells.str.fullmatch(pattern) for pattern in _PATTERNS], axis=0)
    is_duration = cells.str.fullmatch(f"{_CLOCK}|{_DURATION_PATTERN}")
    # 01.02.03 could be either, but a date has no zero day or month.
    if is_duration.mean() > 0.5 and (
        is_date.mean() <= 0.5 or cells.str.match(r"(\d\d\.)?00").any()
    ):
        return "duration"
    return "date" if is_date.mean() > 0.5 else None


def convert_to_days(times: pd.Series) -> Array:
    """Convert durations to days, and timestamps to days since 1970. Naive timestamps are UTC."""
    if times.dtype.kind != "m":
        times = pd.to_datetime(times, utc=True).dt.tz_localize(None).dt.as_unit("us")
        times = times - np.datetime64(0, "us")
    return (times / _ONE_DAY).to_numpy(float, na_value=np.nan)


def parse_durations(text: pd.Series, name: str) -> Array:
    """Parse clock times, and durations with a unit such as "90 min" or "1 days 02:00:00"."""
    codes, cells = pd.factorize(text.str.strip())
    cells = pd.Series(cells)
    has_unit = cells.str.contains("[A-Za-z]")
    durations = convert_to_days(pd.to_timedelta(cells.where(has_unit), errors="coerce"))
    days = np.fmin(_parse_clock_times(cells.str.lower(), _CLOCK), durations)[codes]
    if np.isnan(days).any():
        raise ValueError(
            f"column {name!r} holds durations, but {describe_first_cell(text, np.isnan(days))}: "
            "write it as 01:30:00, or with a unit as in 90 min"
        )
    return days


def parse_dates(
    text: pd.Series, name: str, day_first: bool | None = None
) -> tuple[Array, bool | None]:
    """Parse `text`, which has no missing cell. Also return whether the day comes first, if known.

    Unless `day_first` is given, the order of day and month is inferred from the whole column.
    """
    codes, cells = pd.factorize(text)
    cells = pd.Series(cells, dtype=object).str.strip().str.lower()

    def reject_cells(mask: pd.Series | Array, cause: str) -> None:
        if np.any(mask):
            raise ValueError(
                f"in column {name!r}, {describe_first_cell(text, np.asarray(mask)[codes])}, {cause}"
            )

    matches = [cells.str.extract(f"^{pattern}$").dropna(subset="year") for pattern in _PATTERNS]
    parts = pd.concat(matches).groupby(level=0).first().reindex(cells.index).fillna("")
    reject_cells(parts["year"].str.len() == 2, "whose century is ambiguous: use a four-digit year")
    time_codes, times = pd.factorize(parts["time"].replace("", "0:00"))
    zones = (
        pd.Series(times)
        .str.extract(r"[ \d](?!utc|gmt|[ap]m)([a-z]{2,5})$")[0]
        .to_numpy()[time_codes]
    )
    if pd.notna(zones).any():
        zone = zones[pd.notna(zones)][0].upper()
        reject_cells(
            pd.notna(zones),
            f"and the time zone {zone} is ambiguous: write its offset, such as -05:00",
        )
    offsets = _parse_clock_times(pd.Series(times), _CLOCK + _ZONE, max_hour=24)[time_codes]

    days = swapped_days = _convert_parts_to_days(parts)
    if len(ambiguous := matches[-1].index):
        parts.loc[ambiguous, ["day", "month"]] = parts.loc[ambiguous, ["month", "day"]].to_numpy()
        swapped_days = _convert_parts_to_days(parts)
    is_undetermined = np.isfinite(days + swapped_days) & (days != swapped_days)
    error_difference = np.isnan(swapped_days).sum() - np.isnan(days).sum()
    if error_difference and (day_first is None or not is_undetermined.any()):
        day_first = bool(error_difference > 0)
    elif day_first is None and np.isfinite(days + swapped_days).all():
        reject_cells(
            is_undetermined,
            "and no row shows whether the day or the month comes first: use the format YYYY-MM-DD",
        )
    days = (swapped_days if day_first is False else days) + offsets
    reject_cells(
        np.isnan(days),
        "which is not a valid date in the column's format: correct that cell",
    )
    return days[codes], day_first


def _convert_parts_to_days(parts: pd.DataFrame) -> Array:
    month, day = parts["month"].replace(_MONTH_NUMBERS), parts["day"].replace("", "1")
    dates = parts["year"] + "-" + month + "-" + day
    return convert_to_days(pd.to_datetime(dates, format="%Y-%m-%d", errors="coerce"))


def _parse_clock_times(text: pd.Series, pattern: str, max_hour: float = np.inf) -> Array:
    """Return days since midnight UTC, or NaN. GMT+2 is ahead of UTC, as in ISO 8601."""
    parts = text.str.extract(f"^{pattern}$")
    fields = parts.reindex(columns=["minute", "second", "hours", "minutes"]).astype(object)
    minute, second, hours, minutes = (
        fields.replace(",", ".", regex=True).astype(float).fillna(0).T.to_numpy()
    )
    hour = parts["hour"].astype(float).to_numpy()
    hour = np.where(
        parts["half"].isna(),
        hour,
        np.where(hour <= 12, hour % 12, np.nan) + 12 * (parts["half"] == "p"),
    )
    seconds = 3600 * hour + 60 * minute + second
    offset = np.where(parts.get("sign", "+") == "-", -1, 1) * (3600 * hours + 60 * minutes)
    return np.where(seconds <= 3600 * max_hour, seconds - offset, np.nan) / 86_400
