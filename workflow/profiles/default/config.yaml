# How the `pellucid` command runs Snakemake. No result depends on these.
rerun-incomplete: true
# The default scheduler starts a solver for each choice, and a dozen jobs need none.
scheduler: greedy
