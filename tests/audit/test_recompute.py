"""Recomputed files may differ from stored ones only by rounding error."""

import pytest

from sobolab.audit.recompute import _select_comparator


@pytest.mark.parametrize(
    ("suffix", "stored", "recomputed", "expected"),
    [
        (".json", b'{"rho": 0.123456789}', b'{"rho": 0.123456791}', True),
        (".json", b'{"rho": 0.123456789}', b'{"rho": 0.124456789}', False),
        (".json", b'{"pvalue": 0.05}', b'{"pvalue": 0.04}', False),
        (".json", b'{"rows": 400}', b'{"rows": 401}', False),
        (".html", b"<b>1.24</b>", b"<b>1.25</b>", True),
        (".html", b"<b>1.24</b>", b"<b>1.26</b>", False),
        (".html", b"<b>Yes</b>", b"<b>No</b>", False),
        (".csv", b"x,note\n1.0000000001,a\n", b"x,note\n1.0,a\n", True),
        (".csv", b"x,note\n1.0,a\n", b"x,note\n1.0,b\n", False),
    ],
)
def test_comparator_tolerates_only_rounding_error(suffix, stored, recomputed, expected):
    assert _select_comparator(suffix)(recomputed, stored) == expected
