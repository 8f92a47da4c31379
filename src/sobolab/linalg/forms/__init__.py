"""Quadratic forms and traces of powers of the smoother."""
