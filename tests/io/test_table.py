import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sobolab.analysis.column_roles import ColumnRequest, read_columns, validate_no_sentinels
from sobolab.io import limits
from sobolab.io.numbers import parse_numeric_column, parse_numeric_columns, parse_plain_column
from sobolab.io.read import ReadOptions
from sobolab.io.table import Table

CLEAN = "depth,age,mass,site\n1.5,20,-3.25,fen\n2.5,35,4.5,moor\n4.125,1200,0.5,fen\n"
EXPECTED_VALUES = [[1.5, 20, -3.25], [2.5, 35, 4.5], [4.125, 1200, 0.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN))
HEADER, BODY = CLEAN.split("\n", 1)
SPACE_SEPARATED = CLEAN.replace(",", " ")


@pytest.fixture
def read(tmp_path):
    def read_values(content, name="table.csv", features=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        read_options = ReadOptions(**options)
        table, columns = read_columns(
            tmp_path / name, ColumnRequest("mass", features), read_options
        )
        used_columns = [*columns.features, columns.target]
        read_values.table, values = parse_numeric_columns(table, used_columns, read_options.missing)
        validate_no_sentinels(table, used_columns, values, read_options.missing)
        return values

    return read_values


LAYOUTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": EUROPEAN,
    "decimal commas alone": EUROPEAN.replace(";site", "").replace(";fen", "").replace(";moor", ""),
    "thousands": CLEAN.replace("1200", '"1,200.0"'),
    "thousands after a space": EUROPEAN.replace("1200", "1\N{NO-BREAK SPACE}200,0"),
    "title": "Cores, 2020\n\n" + EUROPEAN,
    "title over quoted cells": "mass\n"
    + FRAME[["mass", "depth", "age"]].to_csv(index=False, quoting=1),
    "title that names the target": "Mass\n" + CLEAN,
    "blank rows": CLEAN.replace("fen\n", "fen\n\n , ,,\n"),
    "names with extra spaces and other case": CLEAN.replace("mass", " MASS ").replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "row numbers": FRAME.to_csv(),
    "row numbers saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "NUL in a text": CLEAN.replace("moor", "moor\0"),
    "commented header": "# " + SPACE_SEPARATED,
    "commented header, with commas": "#" + CLEAN,
    "comments above a commented header": "# mass is dry\n# " + SPACE_SEPARATED + "# end\n",
    "a comment wider than the header": "# depth,age,mass,site,checked,twice\n" + CLEAN,
    "a comment below the header": SPACE_SEPARATED.replace("site\n", "site\n# the mass is dry\n"),
    "comments among the rows": CLEAN.replace("moor\n", 'moor\n# a, "b\n#3.5,40,9,fen\n# 1,2,3,4\n'),
    "a long preamble": "".join(f"channel {i}: mass; gain 2\n" for i in range(3000)) + CLEAN,
    "a key-value preamble": "variable,mass\ninterval,10\n\n" + CLEAN,
    "units": f"{HEADER}\nm,years,-,\n{BODY}",
    "a row of dashes": f"{HEADER}\n-,---,-,\n{BODY}",
    "two rows of units": f"{HEADER}\nm,years,g,\nSmp,Smp,Avg,\n{BODY}",
    "row names, as R writes": (
        '"depth" "age" "mass"\n"a 1" 1.5 20 -3.25\n"b" 2.5 35 4.5\n"c" 4.125 1200 .5\n'
    ),
    "as pandas prints": FRAME.to_string(),
    "tabs to align": CLEAN.replace(",", "\t")
    .replace("20\t", "20\t\t")
    .replace("\t", " \t", 3)
    .replace("\t", "  ", 3),
    "a space before a quote": CLEAN.replace(",", ", ").replace("moor", '"moor, wet"'),
    "a very long cell": CLEAN.replace("moor", "m" * 200_000),
    "a line break in a cell": CLEAN.replace("moor", '"moor\n# wet"'),
    "a row with many trailing commas": CLEAN.replace("moor", "moor" + "," * 16_000),
    "identifiers that start with #": "id," + CLEAN.replace("\n", "\n#a,", 3),
    "Unicode minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_parses_to_expected_values(layout, read):
    assert read(LAYOUTS[layout]).tolist() == EXPECTED_VALUES


def test_parquet_and_workbook_parse_to_expected_values(read, tmp_path):
    FRAME.set_axis([7, 3, 9]).to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as writer:
        pd.DataFrame({"about": ["cores"]}).to_excel(writer, sheet_name="notes")
        FRAME.to_excel(writer, sheet_name="data", startrow=2, startcol=1)
    assert read(None, "t.parquet").tolist() == read(None, "t.XLSX").tolist() == EXPECTED_VALUES


def test_non_utf8_file_requires_encoding_option(read):
    content = CLEAN.replace("moor", "bruyère").encode("cp1252")
    with pytest.raises(ValueError, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1252").tolist() == EXPECTED_VALUES


@pytest.mark.parametrize(
    "missing", ["", " ", "NA", "n/a", "NaN", "NULL", "None", "#N/A", "-", ".", "---", "***"]
)
def test_missing_markers_parse_as_nan(missing, read):
    assert np.isnan(read(CLEAN.replace("4.5", missing))[:, 2]).tolist() == [False, True, False]


def test_random_floats_round_trip_exactly(read, rng):
    values = rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-30, 30, (300, 2))
    frame = pd.DataFrame(values, columns=["x", "mass"])
    for style in {}, {"sep": ";", "decimal": ","}:
        assert np.array_equal(read(frame.to_csv(**style)), values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("depth,mass\n", "no rows"),
        (CLEAN.replace("mass", "weight"), "no column 'mass'; it has 'depth', 'age'"),
        (CLEAN.replace("age", "mass"), "2 columns are named 'mass'"),
        (CLEAN.replace("35", "about 35"), "'age' must hold numbers, but row 3 has 'about 35'"),
        (CLEAN.replace("4.5", "inf"), "row 3 has 'inf'"),
        (CLEAN.replace("4.5", "1e400"), "row 3 has '1e400', which exceeds the limit"),
        (CLEAN.replace("1200", '"1,200"'), "row 4 has '1,200', which could be thousands"),
        (EUROPEAN.replace("1200", "1.200"), "row 4 has '1.200', which could be thousands"),
        (CLEAN.replace("2.5", '"2,5"'), "mixes decimal points and commas"),
        (CLEAN.replace("moor", "moor,wet"), "row 3 .* has 5 cells, but the header .* 4 names"),
        (CLEAN.replace(",moor", ""), "row 3 .* has 3 cells"),
        (SPACE_SEPARATED.replace("35 ", ""), "row 3 .* has 3 cells"),
        (SPACE_SEPARATED.replace("depth", "core depth"), "row 2 .* has 4 cells, but .* 5 names"),
        (SPACE_SEPARATED.replace(" site", ""), "row 2 .* has 4 cells, but .* 3 names"),
        ("n,mass\n1,20,5\n2,21,5\n3,19,0\n", "row 2 .* has 3 cells"),
        ("a\tmass\tnote\n1\t5\t6\t\n2\t7\t8\t\n", "could be a row name or 'a'"),
        ("x mass\n1 5 6\n1 7 8\n", "row 2 .* has 3 cells"),
        (BODY, "Name its 4 columns with --names"),
        ("# dry mass\n# mass depth\n1 2\n3 4\n", "rows 1 and 2 could each be the header"),
        ("id,x,mass\na,1,2\n#b,2,3\nc,3,4\n", "row 3 could be data or a comment"),
        ("x,mass\n1,2\n\n" + CLEAN, "rows 1 and 4 each start a table"),
        (CLEAN + CLEAN, "row 5 has 'depth'"),
        (CLEAN.replace("moor", '"moor'), "unclosed quote"),
        ("site,mass\nfen,1\nmoor,2\n", "no column is usable.*'site': .*identifier or free text"),
    ],
)
def test_invalid_or_ambiguous_table_reports_cause(content, message, read):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.zip"])
def test_corrupt_file_error_names_file(name, read):
    with pytest.raises(ValueError, match=f"{name} (is not a readable|cannot be decompressed)"):
        read(CLEAN, name)


def test_row_limit_is_enforced_while_reading(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 150)
    with pytest.raises(ValueError, match="limit of 150 rows"):
        read(CLEAN + "1,2,3,fen\n" * 200)


def compress_zip(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cores/table.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("gz", gzip.compress), ("BZ2", bz2.compress), ("xz", lzma.compress), ("zip", compress_zip)],
)
def test_compressed_text_is_read(suffix, compress, read):
    assert read(compress(CLEAN.encode()), f"table.csv.{suffix}").tolist() == EXPECTED_VALUES


def test_byte_order_mark_is_stripped_from_first_name(read):
    assert (
        read("\ufeff" + CLEAN, encoding="utf-8", features=["depth", "age"]).tolist()
        == EXPECTED_VALUES
    )


@pytest.mark.parametrize("content", [BODY, "# logged\n" + BODY.replace(",", " "), CLEAN])
def test_names_option_replaces_header(content, read):
    assert read(content, names=["depth", "age", "mass", "site"]).tolist() == EXPECTED_VALUES


def test_column_name_can_start_with_hash(read):
    assert read("# of " + CLEAN, features=["# of depth", "age"]).tolist() == EXPECTED_VALUES


def test_too_few_names_are_rejected(read):
    with pytest.raises(ValueError, match="--names gives 3 names"):
        read(BODY, names=["depth", "age", "mass"])


def test_leading_spreadsheet_error_is_not_a_comment(read):
    assert np.isnan(read(CLEAN.replace("2.5", "#N/A"))[:, 0]).tolist() == [False, True, False]


def test_skipped_unit_row_produces_warning(read):
    read(LAYOUTS["units"])
    assert read.table.warnings == ["row 2 was taken for units, and left out"]
    assert read.table.row_numbers.tolist() == [3, 4, 5]


def test_commented_data_row_produces_warning(read):
    read(LAYOUTS["comments among the rows"])
    assert read.table.warnings == ["row 5 starts with #, and was left out"]


def format_table(values):
    return "x,mass\n" + "".join(f"{row / 7},{value}\n" for row, value in enumerate(values))


CELSIUS = [-12.5, 3.25, 8.0, 19.5, 31.0]


@pytest.mark.parametrize(
    "sentinel", ["-99", "-99.99", "-999.9", "9999", "-9999.0", "-999.25", "1e20", "-3.4028235e38"]
)
def test_sentinel_is_rejected_unless_declared_with_missing_option(sentinel, read):
    content = format_table([*CELSIUS, sentinel])
    with pytest.raises(ValueError, match=r"in row 7, far outside.*--missing") as error_info:
        read(content)
    suggested = str(error_info.value).split("--missing ")[1].split(". ")[0]
    for marker in (sentinel, suggested):
        np.testing.assert_equal(read(content, missing=[marker]), read(format_table([*CELSIUS, ""])))
    assert read(content, missing=["none"])[-1, 1] == float(sentinel)


@pytest.mark.parametrize(
    "values", [[1, 2, 5, 98, 99], [120, 4500, 880, -999], [0, 0, 0, -9], [3, 4, -99, -9999]]
)
def test_adjacent_sentinels_and_sentinels_below_wide_ranges_are_detected(values, read):
    with pytest.raises(ValueError, match="far outside"):
        read(format_table(values))


@pytest.mark.parametrize(
    "values",
    [[0, 0, 0, 512, 730], [18, 45, 80, 97, 99, 99], [0, 1, 1, 0], [-250, -99, 40], [1, 2, 5000]],
)
def test_zeros_top_coded_values_and_outliers_are_not_sentinels(values, read):
    assert read(format_table(values))[:, 1].tolist() == values


@pytest.mark.parametrize("codes", [[250], [-40.5], [250, -70]])
def test_repeated_isolated_value_is_a_sentinel(codes, read):
    values = np.linspace(1, 20, 15).tolist()
    with pytest.raises(ValueError, match=f"far outside.*--missing {codes[-1]}"):
        read(format_table(values + 3 * codes))
    for accepted in values + 2 * codes, values[:4] + 3 * codes, [*values, 30, 30, 30]:
        assert read(format_table(accepted))[:, 1].tolist() == accepted


def test_missing_option_accepts_text_marker(read):
    assert np.isnan(read(CLEAN.replace("4.5", "BDL"), missing=["bdl"])[1, 2])


def test_binary_and_nested_parquet_columns_are_skipped(read, tmp_path):
    shapes = {"geometry": [b"\x01\xff\xfe"] * 3, "ring": [[1.0], [2.0], []]}
    FRAME.assign(**shapes).to_parquet(tmp_path / "t.parquet")
    assert read(None, "t.parquet").tolist() == EXPECTED_VALUES
    assert list(read.table.unread_columns) == list(shapes)
    with pytest.raises(ValueError, match="'geometry' cannot be used: it holds binary"):
        read(None, "t.parquet", features=["geometry"])


@given(
    st.lists(
        st.from_regex(r"-?[0-9]{1,9}(\.[0-9]{1,4})?(e[-+]?[0-9]{1,3})?", fullmatch=True),
        min_size=1,
        max_size=3,
    )
)
def test_plain_column_has_the_values_of_the_general_parser(cells):
    columns = {"x": cells, "decimal_comma": ["1,5"] * len(cells)}
    table = Table.from_columns(
        {name: pa.array(x, pa.large_string()) for name, x in columns.items()}
    )
    if (values := parse_plain_column(table, 0, ())) is not None:
        assert values.tolist() == parse_numeric_column(table, 0)[1].tolist() == [*map(float, cells)]
