"""Theorem 3.7 in each configured space W^{k,p}(R^d), on pure noise of +-1."""
