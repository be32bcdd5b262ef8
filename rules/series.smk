MEMBERS = members_of(series)


rule compare:
    """Set the runs' results side by side."""
    input:
        summaries=[f"{member.folder}/{built('summary.json')}" for member in MEMBERS],
        receipts=[f"{member.folder}/work/{{run}}/published.txt" for member in MEMBERS],
    output:
        table=built("tables/comparison.tsv"),
        summary=built("summary.json"),
        resolved=built("config.yaml"),
    log:
        "logs/compare.{run}.log",
    benchmark:
        "work/{run}/benchmarks/compare.tsv"
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(500, 2),
    params:
        settings=settings(
            "compare",
            members=[member.described() for member in MEMBERS],
            series=series | {"checksums": {}},
        ),
        step=step("compare"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


for at, member in enumerate(MEMBERS, start=1):
    alias = f"run{at}_"
    # A job on a cluster reads this file again, and needs only the run that its command names.
    if workflow.remote_exec and not any(alias in argument for argument in sys.argv):
        continue

    module:
        name: alias
        snakefile:
            str(layout.PIPELINE / "Snakefile")
        config:
            member.config
        prefix:
            member.folder
    # fmt: off
    use rule * from alias exclude all as alias*
    # fmt: on
