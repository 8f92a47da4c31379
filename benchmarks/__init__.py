"""Benchmarks of sobolab against peers (other libraries). Run `python -m benchmarks --help`."""
