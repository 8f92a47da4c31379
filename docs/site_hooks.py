"""For MkDocs: the site keeps the repository's layout, so that one link works in both."""

import re
from html import unescape
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from sobolab.report.page import render_math_text

ROOT = Path(__file__).parents[1]
PUBLISHED = (
    *("*.md", "LICENSE", "CITATION.cff", "config/*", "docs/**/*.md", "docs/*.svg", "docs/*.css"),
    *("reports/reference/claims.csv", "reports/reference/figures/*", "benchmarks/measured/*"),
)
_FORMULA = re.compile(r"\$<code>(.+?)</code>\$")  # what Markdown makes of GitHub's $`TeX`$


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme_files = [file for file in files if file.src_dir != config.docs_dir]
    paths = (path.relative_to(ROOT).as_posix() for glob in PUBLISHED for path in ROOT.glob(glob))
    pages = [File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files([*pages, *theme_files])


def on_page_content(html: str, **_: object) -> str:
    return _FORMULA.sub(lambda formula: render_math_text(f"${unescape(formula[1])}$"), html)
