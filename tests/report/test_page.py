"""The default run's page in Chromium, unmodified and with failing or inconclusive claims."""

import re
from functools import cache
from urllib.parse import urljoin

import numpy as np
import pandas as pd
import pytest
from project import ROOT
from reference import Replay

from sobolab.pipeline.config import BUILT_IN_STUDIES
from sobolab.report.verdicts import attach_evidence, concatenate_claims
from sobolab.studies import Claim, claims_table

PHONE, DESKTOP = {"width": 400, "height": 700}, {"width": 1200, "height": 700}
CLAIMS = pd.read_csv(ROOT / "reports/reference/claims.csv", index_col="id")


FAILING = {"voronoi": lambda table: table.assign(outside=10 * table["outside"])}
INCONCLUSIVE = {"figure1": lambda table: table.assign(replicates=1)}
RUNS = {"unmodified": {}, "inconclusive": INCONCLUSIVE, "failing": FAILING | INCONCLUSIVE}
RUNS["contradicted"] = {"open_boundary": lambda table: table.assign(ramp=table["h"] ** 4)}


@pytest.fixture(scope="module")
def page_factory(browser, tmp_path_factory):
    directories = {name: tmp_path_factory.mktemp(name) for name in RUNS}
    for name, directory in directories.items():
        (directory / "index.html").write_text(Replay(**RUNS[name]).render_page())
        (directory / "figures").symlink_to(ROOT / "reports/reference/figures")

    @cache
    def load_page(name, width, height):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto((directories[name] / "index.html").as_uri())
        return page

    def open_page(name, viewport=PHONE, is_shared=True):
        """Return a page, scrolled to the top. A test that modifies it must not share it."""
        page = (load_page if is_shared else load_page.__wrapped__)(name, **viewport)
        page.evaluate("location.hash = ''; scrollTo(0, 0)")
        return page

    return open_page


def is_in_viewport(locator):
    """Return whether the top of the element is in the viewport and not covered."""
    return locator.evaluate(
        """element => { const box = element.getClientRects()[0];
        const topmost = document.elementFromPoint(box.left + box.width / 2, box.top + 3);
        return element.contains(topmost); }"""
    )


@pytest.mark.parametrize(
    ("run", "title", "counts"),
    [
        ("unmodified", "14 of 14 propositions hold", "8 of 8 published numbers hold"),
        ("inconclusive", "14 of 14 propositions hold", "numbers hold (8 inconclusive)"),
        (
            "failing",
            "1 claim fails; 14 of 14 propositions hold",
            "Errors confirmed in the papers: 6 of 6",
        ),
    ],
)
def test_verdict_summary_fits_phone_viewport(page_factory, run, title, counts):
    page = page_factory(run)
    assert page.inner_text("h1") == title
    assert counts in page.inner_text("#section-verdict")
    box = page.locator("#section-verdict").bounding_box()
    assert box["y"] + box["height"] < PHONE["height"]


def test_findings_fit_first_desktop_screen(page_factory):
    findings = page_factory("unmodified", DESKTOP).locator("#section-findings")
    box = findings.bounding_box()
    assert box["y"] + box["height"] < DESKTOP["height"]
    assert "proof has a gap" in findings.inner_text()
    assert "Expected" not in findings.inner_text()


def test_failing_claim_changes_finding_and_conclusion(page_factory):
    page = page_factory("contradicted", DESKTOP)
    texts = page.locator(".finding.contradicted").all_inner_texts()
    assert len(texts) == 2  # in the opening, and in the study's conclusion
    assert texts[0] == texts[1]
    assert texts[0].startswith("Expected, but 1 of 1 claims fail: A penalty of order 2")
    assert "exponent 4" in texts[0]
    assert page.locator(".conclusion").count() == len(BUILT_IN_STUDIES)


@pytest.mark.parametrize("width", [400, 700, 1200])
def test_no_link_target_is_covered_by_sticky_header(page_factory, width):
    page = page_factory("failing", {"width": width, "height": 700})
    covered = page.evaluate(
        """() => [...new Set([...document.links].map(link => link.hash))].filter(hash => {
        if (!hash) return false;
        const target = document.getElementById(decodeURIComponent(hash.slice(1)));
        target.scrollIntoView();
        const box = target.getBoundingClientRect();
        return !target.contains(document.elementFromPoint(box.left + 5, box.top + 4)); })"""
    )
    assert covered == []


def test_click_doubles_figure_size(page_factory):
    image = page_factory("unmodified", DESKTOP, is_shared=False).locator("#figure-rates img")
    width = image.bounding_box()["width"]
    image.click()
    assert image.bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
@pytest.mark.parametrize(
    ("claim", "verdict", "exhibit"),
    [
        ("voronoi.ratio", "fails", "voronoi"),
        ("figure1.slope.d3", "inconclusive", "figure1"),
        ("overfit.flat.d2", "holds", "overfitting"),
        ("erratum.energy_constant", "confirmed", "energy"),
    ],
)
def test_links_navigate_from_claim_to_evidence_and_back(
    page_factory, viewport, claim, verdict, exhibit
):
    page = page_factory("failing", viewport)
    if verdict == "fails":
        page.locator("#section-verdict a").click()
    else:
        page.goto(urljoin(page.url, f"#{claim}"))
    for part in ("figure", "table"):
        row = page.locator(":target")
        assert row.get_attribute("id") == claim
        assert row.locator(".verdict").inner_text() == verdict
        assert is_in_viewport(row.locator(".verdict"))
        row.locator(f".to-{part}").click()
        assert page.locator(":target").get_attribute("id") == f"{part}-{exhibit}"
        assert is_in_viewport(page.locator(":target"))
        section = page.locator("section", has=page.locator(":target"))
        assert section.locator(".warning").count() == (verdict == "fails")
        section.get_by_text(f"{claim}: {verdict}").click()
    contents = page.locator("header").get_by_text("Contents")
    assert is_in_viewport(contents)
    contents.click()
    assert is_in_viewport(page.locator("nav a").first)


def test_claims_show_control_and_have_backlinks(page_factory):
    rows = page_factory("unmodified").evaluate(
        """ids => ids.map(id => { const row = document.getElementById(id);
        const tables = [...row.querySelectorAll(".to-table")].map(x => x.hash.slice(1));
        const hasBacklinks = tables.map(x => document.getElementById(x).parentNode)
            .every(x => x.querySelector(`a[href="#${id}"]`));
        return [row.innerText, tables, hasBacklinks]; })""",
        list(CLAIMS.index),
    )
    for (name, claim), (text, tables, has_backlinks) in zip(CLAIMS.iterrows(), rows, strict=True):
        is_closed_form = name.startswith("erratum.lemma")
        assert (tables, has_backlinks) == (
            [] if is_closed_form else [f"table-{claim['exhibit']}"],
            True,
        )
        assert claim["kind"] not in ("theorem", "open") or f"Control: {claim['control']}" in text


@pytest.mark.parametrize("study", BUILT_IN_STUDIES)
def test_claim_measurement_depends_on_its_exhibit_table(study):
    def perturb_table(table):
        labels = ["k", "p", "tilt", "radius"]
        floats = table.select_dtypes(float).drop(columns=labels, errors="ignore")
        factors = np.random.default_rng(0).uniform(1.01, 1.02, floats.shape)
        return table.assign(**floats * factors)

    claims = Replay().judge_study(study)
    for name in claims["exhibit"][claims["exhibit"] != ""].unique():
        measured = Replay(**{name: perturb_table}).judge_study(study)["measured"]
        has_changed = ~np.isclose(measured, claims["measured"], rtol=1e-12, atol=0)
        is_in_exhibit = (claims["exhibit"] == name).to_numpy()
        assert list(claims.index[has_changed]) == list(
            claims.index[is_in_exhibit & (measured != 0)]
        ), name


def test_erratum_shows_both_bounds_and_measurement(page_factory):
    erratum = page_factory("unmodified").locator('[id="erratum.lemma14"]')
    names, values = (erratum.locator(tag).all_inner_texts() for tag in ("th", "td"))
    assert dict(zip(names, values, strict=True)) == {
        "Printed bound": f"0 to {1 + 1000**0.2:.4g}",
        "Corrected bound": f"{1 + 5 * 1000**0.2:.4g}",
        "Measurement": f"{sum((k**0.4 + 1) ** -2 for k in range(2, 1001)):.4g}",
    }
    assert erratum.locator("math").count() > 3


def test_formulas_and_tables_do_not_overflow_phone_viewport(page_factory):
    page = page_factory("failing", is_shared=False)
    page.evaluate("document.querySelectorAll('details').forEach(x => x.open = true)")
    overflowing = page.evaluate(
        """[...document.querySelectorAll("math, math *, table")]
        .filter(x => x.getBoundingClientRect().right > 400 || x.getBoundingClientRect().left < 0)
        .map(x => x.textContent)"""
    )
    assert overflowing == []
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_print_layout_includes_claims(page_factory):
    page = page_factory("unmodified", DESKTOP, is_shared=False)
    page.emulate_media(media="print")
    body_text = page.inner_text("body")
    assert all(" ".join(statement.split()) in body_text for statement in CLAIMS["statement"])


def test_exhibits_show_provenance(page_factory):
    provenance_texts = page_factory("unmodified").locator(".exhibit details").all_text_contents()
    names = [
        heading.get_attribute("id")
        for heading in page_factory("unmodified").locator(".exhibit > h3").all()
    ]
    assert len(names) == 42
    for name, provenance_text in zip(
        (anchor.removeprefix("exhibit-") for anchor in names), provenance_texts, strict=True
    ):
        assert re.search(r"sobolab \d+\.\d+\S*, seed 0", provenance_text)
        assert re.search(rf"sobolab explain --full reports/default/\w+/{name}\.", provenance_text)


def test_evidence_defaults_to_all_inputs_and_unknown_exhibit_is_rejected():
    claims = claims_table([Claim("a", "", "", 0, 0, 1), Claim("b", "", "", 0, 0, 1, exhibit="y")])
    claims = claims.assign(exhibit=[None, "y"])  # as decoded from CSV
    assert [row["evidence"] for row in attach_evidence(claims, ["x", "y"])] == [["x", "y"], ["y"]]
    with pytest.raises(ValueError, match="'b' is shown in 'y', but no exhibit has that name"):
        concatenate_claims([claims], ["x"])
