MAPS = ["evnet", *(stage for stage in ("tsne", "supervised", "rfphate") if runs(config, stage))]


rule scoreboard:
    """Score every map, and each row's place on it."""
    input:
        data=rules.read.output.data,
        prepared=rules.prepare.output.part,
        design=rules.design.output.part,
        roles=rules.design.output.roles,
        parts=[getattr(rules, stage).output.part for stage in MAPS],
        held_out_rfphate=[rules.rfphate.output.held_out] if "rfphate" in MAPS else [],
    output:
        part="work/{run}/scoreboard.h5ad",
        table=built("tables/map_quality.tsv"),
        figures=report(
            built(*figure_files("map_trust")),
            caption="../workflow/report/trust.rst",
            category="Maps",
        ),
        facts="work/{run}/scoreboard.json",
    log:
        "logs/scoreboard.{run}.log",
    benchmark:
        "work/{run}/benchmarks/scoreboard.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 1),
    params:
        settings=settings("scoreboard"),
        step=step("scoreboard"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
