"""The API of the workflow's rules and scripts: the config, grids, and step descriptions."""
