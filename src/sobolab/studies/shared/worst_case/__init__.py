"""Worst-case risks and critical radii over a Sobolev ball, shared by several studies."""
