"""The implementation of `sobolab fit` and `sobolab predict`, from a table to the output files."""
