"""Readers for tables, data frames and edge lists, and type inference for their columns."""
