rule patterns:
    """Find association patterns in half of the rows, and confirm them on the others."""
    input:
        data=rules.read.output.data,
        preparation=rules.prepare.output.model,
        roles=rules.design.output.roles,
        regions=rules.regions.output.part,
    output:
        part="work/{run}/patterns.h5ad",
        models=built(*layout.PATTERN_MODELS),
        tables=built(*layout.PATTERN_TABLES),
        figures=report(
            built(*figure_files("pdd_knowledge")),
            caption="../workflow/report/patterns.rst",
            category="Patterns",
        ),
        facts="work/{run}/patterns.json",
    log:
        "logs/patterns.{run}.log",
    benchmark:
        "work/{run}/benchmarks/patterns.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(2000, 2),
    params:
        settings=settings(
            "patterns",
            title=config["label"],
            pdd=config["patterns"] | {"random_state": config["seed"]},
        ),
        step=step("patterns"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
