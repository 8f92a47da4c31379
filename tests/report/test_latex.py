"""The report's LaTeX files, compiled in a two-column manuscript."""

import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import TABLE_NAMES, Replay

from sobolab.report.display_table import build_display_table
from sobolab.report.latex.claims import format_claim_tables
from sobolab.report.latex.engine import compile_pdf
from sobolab.report.latex.macros import format_caption_macros, format_number_macros
from sobolab.report.latex.tabular import format_table
from sobolab.report.number_format import format_column
from sobolab.studies import Claim, claims_table

REPLAY = Replay()
SPECIAL_CHARACTERS = r"50% of $x_1$ & \input{/etc/passwd} #~^ [a] *<|> é λΩ≤"


def compile_manuscript(body, files, preamble=""):
    """Compile `body` on A4 paper, whose columns are narrower than letter's. Return the log."""
    document = rf"""\documentclass[twocolumn,a4paper]{{article}}\usepackage{{booktabs,amsmath}}
    {preamble}\begin{{document}}{body}\end{{document}}"""
    return compile_pdf("main.tex", files | {"main.tex": document.encode()})[1]


def compile_table_floats(tables):
    floats = (
        rf"\begin{{table}}\centering\input{{{name}}}\end{{table}}\clearpage" for name in tables
    )
    return compile_manuscript("\n".join(floats), tables)


def format_columns(table):
    return format_table(build_display_table(pd.DataFrame(table), is_summary=False)).encode()


def test_default_tables_are_single_tabulars_within_column_width(tex):
    tables = {f"tables/{name}.tex": REPLAY.format_table(name) for name in TABLE_NAMES}
    for name, content in tables.items():
        assert re.findall(rb"\\begin\{(\w+)", content) == [b"tabular"], name
        assert rb"\_" not in content, name
    assert not re.search("Overfull|Float too large", compile_table_floats(tables))


def test_oversized_table_logs_overfull_box(tex):
    wide = rb"\begin{tabular}{@{}l@{}}\rule{222pt}{1pt}\end{tabular}"
    assert "Overfull" in compile_table_floats({"wide.tex": wide})


def test_claim_tables_fit_columns_with_long_or_special_ids(tex):
    claims = claims_table(
        Claim(name, "", "", -1.234e-15, -math.inf, 123456789)
        for name in (SPECIAL_CHARACTERS, "W" * 70)
    )
    files = {"custom.tex": format_claim_tables(claims)["claims.tex"]} | REPLAY.collect_claims()
    assert files["claims.tex"].count(b"holds") == 183
    assert "Overfull" not in compile_manuscript(r"\input{claims}\par\input{custom}", files)


def test_marginal_failure_keeps_decisive_digits(tex):
    files = format_claim_tables(
        claims_table([Claim("close", "", "", -1.23456789012e-9, -1.23456789e-9, 0)])
    )
    cells = re.sub(r"\$|\\newline\\mbox{}\\hfill ", "", files["claims.tex"].decode())
    assert r"-1.2345678901\times 10^{-9}" in cells and "fails" in cells
    assert "Overfull" not in compile_manuscript(r"\input{claims}", files)


def test_arbitrary_tables_fit_column_and_are_escaped(tex, rng):
    letters = list("abcdefghijklmnopqrstuvwxyz   _WMQ0-@%")

    def draw_text(max_length):
        return "".join(rng.choice(letters, rng.integers(1, max_length)))

    def draw_column(row_count):
        if rng.random() < 0.3:
            return [draw_text(60) for _ in range(row_count)]
        return rng.normal(size=row_count) * 10.0 ** rng.integers(-12, 12)

    tables = {
        f"{i}.tex": format_columns({draw_text(40): draw_column(3) for _ in range(i + 1)})
        for i in range(25)
    }
    tables["special.tex"] = format_columns(
        {SPECIAL_CHARACTERS: [SPECIAL_CHARACTERS, None], "b": [True, False]}
    )
    tables["empty.tex"] = format_columns({"a": []})
    assert rb"\input" not in tables["special.tex"]
    assert r"Overfull \hbox" not in compile_table_floats(tables)


def test_split_table_keeps_all_values_and_repeats_first_column():
    table = {"n": [77]} | {f"column {i}": [1000 + i + 0.5] for i in range(12)}
    content = format_columns(table).decode()
    assert all(f"$1{i:03}.5$" in content for i in range(12))
    assert content.count("$77$") == content.count(r"\begin{tabular}") > 1


def test_long_table_is_replaced_by_column_statistics():
    content = format_columns({"x": np.arange(6001.0)}).decode()
    assert r"x & $0$ & $3{,}000$ & $6{,}000$" in content
    assert "all 6,001 rows" in content


@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-30), min_size=1))
def test_format_column_aligns_decimals_and_keeps_two_digits(values):
    cells = format_column(pd.Series(values))
    assert len({len(cell.partition("e")[0].partition(".")[2]) for cell in cells}) == 1
    assert [float(cell.replace(",", "")) for cell in cells] == pytest.approx(
        values, rel=0.051, abs=0
    )


def typeset_macros(macros, files):
    """Return the text that TeX typesets for each macro, parsed from the box dumps in its log."""
    trace_settings = r"\showboxbreadth=999 \showboxdepth=9 \tracingonline=1 \hbadness=0"
    boxes = "".join(rf"\setbox0\hbox to 900pt{{{macro}}}" for macro in macros)
    log = compile_manuscript(
        trace_settings + boxes + "x", files, "".join(rf"\input{{{name}}}" for name in files)
    )
    glyphs = (
        re.findall(r"^\.\\(\w+)/\S+ (\S+)", box, re.MULTILINE) for box in log.split("Underfull")[1:]
    )
    math_glyphs = {("OML", ":"): ".", ("OMS", "^^@"): "-"}
    return ["".join(math_glyphs.get(glyph, glyph[1]) for glyph in box) for box in glyphs][
        : len(macros)
    ]


def test_claim_macros_print_measured_values(tex):
    claims = pd.read_csv(io.BytesIO((files := REPLAY.collect_claims())[".csv"]))
    claims = claims[claims["measured"].abs().between(1e-4, 999)]
    actual = typeset_macros(
        [rf"\sobolab{{{claim_id}}}" for claim_id in claims["id"]],
        {"numbers.tex": files["numbers.tex"]},
    )
    assert len(actual) > 160
    assert list(map(float, actual)) == pytest.approx(list(claims["measured"]), rel=0.005)


def test_macros_print_other_fields_and_fail_on_unknown_id(tex):
    claim = Claim("a_1:b c", "", "", 3, 0, 1, control="x", control_measured=7)
    files = format_number_macros(claims_table([claim]))
    macros = [rf"\sobolab[{field}]{{a_1:b-c}}" for field in ("high", "control", "verdict")]
    assert typeset_macros([*macros, r"\sobolabcount{check}{fails}"], files) == [
        "1",
        "7",
        "fails",
        "1",
    ]
    with pytest.raises(ValueError, match="This run has no measured/gone"):
        typeset_macros([r"\sobolab{gone}"], files)


def test_colliding_latex_keys_are_rejected():
    with pytest.raises(ValueError, match="would both be a-b"):
        format_number_macros(claims_table(Claim(name, "", "", 0, 0, 1) for name in ("a b", "a%b")))


def test_captions_compile_in_floats_and_list_of_figures(tex):
    files = REPLAY.format_captions()
    custom_exhibit = {
        "name": "a b",
        "title": SPECIAL_CHARACTERS,
        "caption": r"50% & $x_1$, \$5 to \$8, λ",
        "table_caption": "",
    }
    files["custom.tex"] = format_caption_macros([custom_exhibit])["captions.tex"]
    body = r"\listoffigures" + "".join(
        rf"\begin{{figure}}\caption{{\sobolabtitle{{{name}}}. \sobolabcaption{{{name}}} "
        rf"\sobolabtablecaption{{{name}}}}}\end{{figure}}\clearpage"
        for name in (*TABLE_NAMES, "a-b")
    )
    assert "Output written" in compile_manuscript(
        body, files, r"\usepackage{amssymb}\input{captions}\input{custom}"
    )


@pytest.mark.parametrize(("measured", "high"), [(1.0004, 1.0001), (1000.4, 1000)])
def test_rounding_keeps_failing_measurement_outside_range(measured, high):
    macros = format_number_macros(claims_table([Claim("a", "", "", measured, 0, high)]))[
        "numbers.tex"
    ].decode()
    actual = dict(re.findall(r"\{(\w+)/a\}\{.ensuremath\{([\d.]+)\}", macros.replace("{,}", "")))
    assert float(actual["measured"]) > float(actual["high"])
