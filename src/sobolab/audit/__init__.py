"""Checks on stored artifacts: hashes, lineage, numerical invariants and the reference report."""
