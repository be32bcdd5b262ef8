rule publish:
    """Put the finished results in place, each by one rename."""
    input:
        results=built(*RESULTS),
    output:
        receipt="work/{run}/published.txt",
    log:
        "logs/publish.{run}.log",
    benchmark:
        "work/{run}/benchmarks/publish.tsv"
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(500, 2),
    params:
        settings=settings("publish"),
        step=step("publish"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
