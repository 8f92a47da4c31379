"""Interpolants of small Sobolev norm, each with its norm and a lower bound on the minimum."""
