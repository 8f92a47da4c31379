"""Artifacts: their file formats, their provenance, and the runner that computes them."""
