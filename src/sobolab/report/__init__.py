"""The report of a run: its HTML page, its LaTeX files and its directory."""
