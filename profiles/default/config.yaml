# Snakemake applies this profile to every run of the workflow. No result depends on it.
rerun-incomplete: true
scheduler: greedy
# The default rate limit, over a longer window. Once per window, for every finished job, Snakemake
# checks the inputs of all pending jobs. With the default window of 1 s, that slows a run by 8%.
max-jobs-per-timespan: 1000/10s
quiet: [reason]
