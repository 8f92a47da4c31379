"""Workflow steps that fit and report the user's tables, listed under `datasets` in the config."""
