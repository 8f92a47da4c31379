"""Local linear regression, and the extension of fitted values to new points."""
