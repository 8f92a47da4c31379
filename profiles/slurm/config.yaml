# snakemake --profile profiles/slurm
# Each job requests threads, memory and runtime by input size. Set your account and partition with:
#   default-resources: {slurm_account: NAME, slurm_partition: NAME}
executor: slurm
jobs: 100
cores: 64
# The memory and runtime requests increase with each attempt.
retries: 2
latency-wait: 30
# Status checks with sacct never finish on a cluster without an accounting database.
slurm-status-command: squeue
