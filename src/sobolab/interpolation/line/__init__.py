"""The exact minimiser for d = 1 and k = 1."""
