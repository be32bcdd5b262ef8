rule explain:
    """Rank the features behind the whole map, its groups, the ways between them, and rows."""
    input:
        features=rules.prepare.output.features,
        unscaled=rules.prepare.output.unscaled,
        model=rules.evnet.output.model,
        regions=rules.regions.output.part,
        compared=rules.design.output.compared,
    output:
        part="work/{run}/explain.h5ad",
        tables=built(*layout.EXPLANATION_TABLES),
        markers="work/{run}/markers.json",
        pictures="work/{run}/pictures.json",
        facts="work/{run}/explain.json",
    log:
        "logs/explain.{run}.log",
    benchmark:
        "work/{run}/benchmarks/explain.tsv"
    priority: 2
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(2000, 1),
    params:
        settings=settings(
            "explain",
            figures=layout.marker_figures(config),
            **{name: config["explain"][name] for name in ("n_top", "transitions", "rows")},
        ),
        step=step("explain"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule evidence:
    """Test the regions' features on rows that a second fit has not seen."""
    input:
        data=rules.read.output.data,
        preparation=rules.prepare.output.model,
        design=rules.design.output.part,
        roles=rules.design.output.roles,
        regions=rules.regions.output.part,
    output:
        table=built("tables/held_out_tests.tsv"),
        facts="work/{run}/evidence.json",
    log:
        "logs/evidence.{run}.log",
    benchmark:
        "work/{run}/benchmarks/evidence.tsv"
    # It is long, so the short steps go after it and fill the gaps.
    priority: 1
    conda:
        TRAINING_ENV
    threads: 1
    resources:
        **asks(2000, 1, trains=True),
    params:
        settings=settings("evidence", evnet=map_settings(config, "evnet")),
        step=step("evidence"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
