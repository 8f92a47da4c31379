"""A disk cache of module summaries. Each job needs about 50, which take 0.13 s to parse."""

import hashlib
import marshal
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from sobolab.home import CACHE_DIRECTORY
from sobolab.source import syntax

_PARSER_KEY = sys.version.encode() + Path(syntax.__file__).read_bytes()


def read_cached_summary(path: Path, package: str) -> syntax.ModuleSummary:
    """Summarise the file at `path`, with a cache keyed by its content and the parser's source."""
    source = path.read_bytes()
    key = hashlib.sha256(b"\0".join([_PARSER_KEY, package.encode(), source])).hexdigest()
    entry_path = CACHE_DIRECTORY / "syntax" / key
    with suppress(OSError, EOFError, ValueError, TypeError):
        return syntax.ModuleSummary(*marshal.loads(entry_path.read_bytes()))
    summary = syntax.summarise_source(source, package, str(path))
    with suppress(OSError):
        entry_path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = entry_path.with_suffix(f".{secrets.token_hex(8)}")
        temporary_path.write_bytes(marshal.dumps(tuple(summary)))
        temporary_path.replace(entry_path)
    return summary
