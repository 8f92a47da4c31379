"""Descriptions of a study's part of the report: its text, exhibits, claims and errata."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from sobolab.home import HOME
from sobolab.source.signatures import read_signature


@dataclass(frozen=True)
class Summary:
    """A short table that replaces an exhibit's full table on the report page and in LaTeX.

    Parameters
    ----------
    caption : str
        The caption, which may contain $TeX$.
    function : str
        The "module:function" address of ``summarise(table, **options)``, which returns a data
        frame. Its headers may contain $TeX$, and its cells are numbers or plain text.
    options : dict, optional
        Keyword arguments for `function`.

    Examples
    --------
    >>> address = "sobolab.studies.overfitting.summaries:summarise_settings"
    >>> Summary("Slopes by loss.", address, {"losses": ["huber"]}).options
    {'losses': ['huber']}
    """

    caption: str
    function: str
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        read_signature(self.function)  # raises on a misspelt address before any job starts


@dataclass(frozen=True)
class Listing:
    """A table in the report that has no figure.

    Parameters
    ----------
    name : str
        A rule of the study must write the table to `<reports>/tables/NAME.csv`.
    title : str
        The title, in plain text.
    caption : str
        The caption, which may contain $TeX$.
    summary : Summary, optional
        A short table to show instead of the full one. Keyword-only.

    Examples
    --------
    >>> Listing("timings", "Timings", "Seconds per fit, against $n$.").name
    'timings'
    """

    name: str
    title: str
    caption: str
    summary: Summary | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w .+-]*", self.name):
            raise ValueError(
                f"the exhibit name {self.name!r} is not a valid file name: it must start with a "
                "letter, digit or underscore, and contain only those, spaces and the characters .+-"
            )


@dataclass(frozen=True)
class Exhibit(Listing):
    """A table with the figure `draw(table, **options)`."""

    draw: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Erratum:
    """An error in a paper, with its correction and a counterexample."""

    claim: str  # the id of the claim that records the counterexample's values
    title: str  # the location and severity of the error
    printed: str
    corrected: str
    counterexample: str
    consequence: str = ""  # the effect on the paper's results, if any


@dataclass(frozen=True)
class Study:
    """A study's part of the report, which `add_study` registers.

    Parameters
    ----------
    title : str
        The title, in plain text.
    statement : str
        Introductory paragraphs, which may contain $inline$ and $$display$$ TeX.
    exhibits : list of Exhibit
        Figures with their tables, as `exhibit` returns them.
    claims : Snakemake rule, optional
        The rule that writes the study's claims, such as `rules.judge_mine`.
    errata : list of Erratum, optional
        Errors in the paper under study.
    listings : list of Listing, optional
        Tables without figures.
    folder : str, optional
        For a dataset, its directory in the report.

    Examples
    --------
    >>> errors = exhibit("errors", "Errors", "Error against $n$.", "studies.mine.figures:errors")
    >>> Study("My study", "The error falls with $n$.", [errors]).title
    'My study'
    """

    title: str
    statement: str
    exhibits: list[Exhibit]
    claims: Any = None
    errata: list[Erratum] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    folder: str | None = None

    def __post_init__(self) -> None:
        for items, item_type in ((self.exhibits, Exhibit), (self.listings, Listing)):
            if not isinstance(items, list | tuple) or not all(
                isinstance(item, item_type) for item in items
            ):
                parameter = f"{item_type.__name__.lower()}s"
                raise ValueError(f"the {parameter} of {self.title!r} must be a list of {parameter}")
        if self.claims is not None and not hasattr(self.claims, "output"):
            raise ValueError(f"the claims of {self.title!r} must be a rule, got {self.claims!r}")

    @property
    def all_listings(self) -> list[Listing]:
        return [*self.exhibits, *self.listings]


def exhibit(
    name: str, title: str, caption: str, draw: str, summary: Summary | None = None, **options: Any
) -> Exhibit:
    """Describe a figure and the table from which it is plotted.

    Parameters
    ----------
    name : str
        A rule of the study must write the table to `<reports>/tables/NAME.csv`.
    title : str
        The title, in plain text.
    caption : str
        The caption, which may contain $TeX$.
    draw : str
        The "module:function" address of ``draw(table, **options)``, which returns the figure.
    summary : Summary, optional
        A short table to show instead of the full one.
    **options
        Keyword arguments for `draw`.

    Returns
    -------
    Exhibit
        An element of `Study.exhibits`.

    Examples
    --------
    >>> draw = "studies.mine.figures:errors"
    >>> exhibit("errors", "Errors", "Error against $n$.", draw, d=2).options
    {'d': 2}
    """
    return Exhibit(name, title, caption, draw, options, summary=summary)


class StudyText:
    """A built-in study's statement, captions and errata, read from workflow/report/STUDY.toml.

    The methods take addresses relative to the study's package, such as "figures:plot_risks".
    """

    def __init__(self, study: str) -> None:
        text = tomllib.loads((HOME / "workflow" / "report" / f"{study}.toml").read_text("utf-8"))
        self.title: str = text["title"]
        self.statement: str = text["statement"]
        self.errata = [Erratum(claim, **fields) for claim, fields in text.get("errata", {}).items()]
        self._captions: dict[str, dict[str, str]] = text["exhibits"]
        self._package = f"sobolab.studies.{study}"

    def create_exhibit(
        self,
        name: str,
        draw: str,
        summarise: str,
        text_key: str = "",
        summary_options: dict[str, Any] | None = None,
        **options: Any,
    ) -> Exhibit:
        text, draw = self._captions[text_key or name], f"{self._package}.{draw}"
        summary = Summary(text["summary"], f"{self._package}.{summarise}", summary_options or {})
        return exhibit(name, text["title"], text["caption"], draw, summary, **options)

    def create_listing(self, name: str, summarise: str) -> Listing:
        text = self._captions[name]
        summary = Summary(text["caption"], f"{self._package}.{summarise}")
        return Listing(name, text["title"], text["caption"], summary=summary)

    def create_study(self, claims: Any, *items: Listing) -> Study:
        exhibits = [item for item in items if isinstance(item, Exhibit)]
        listings = [item for item in items if not isinstance(item, Exhibit)]
        return Study(self.title, self.statement, exhibits, claims, self.errata, listings)
