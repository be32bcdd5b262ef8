# `pellucid run --profile slurm`. Accounts and partitions are settings, under `resources`.
executor: slurm
jobs: 100
# The most cores that one job asks for.
max-threads: 8
# Each new attempt asks for twice the memory and the time.
retries: 2
# How long a shared file system may take to show a finished job's files.
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
