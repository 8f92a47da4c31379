"""The significance level of every hypothesis test in the studies."""

SIGNIFICANCE_LEVEL = 0.05
