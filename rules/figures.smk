rule plot_maps:
    """Draw the map, coloured by region, label, donor and batch."""
    input:
        evnet=rules.evnet.output.part,
        regions=rules.regions.output.part,
        roles=rules.design.output.roles,
    output:
        figures=report(
            built(*figure_files(*layout.map_figures(config))),
            caption="../workflow/report/map.rst",
            category="Maps",
        ),
        facts="work/{run}/plot_maps.json",
    log:
        "logs/plot_maps.{run}.log",
    benchmark:
        "work/{run}/benchmarks/plot_maps.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("plot_maps", titles=roles(config)),
        step=step("plot_maps"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule plot_markers:
    """Draw the explanations."""
    input:
        pictures=rules.explain.output.pictures,
    output:
        figures=report(
            built(*figure_files(*layout.explanation_figures(config))),
            caption="../workflow/report/markers.rst",
            category="Explanations",
        ),
    log:
        "logs/plot_markers.{run}.log",
    benchmark:
        "work/{run}/benchmarks/plot_markers.tsv"
    # It is long and waits for `explain`, so both start early, or it would end up running alone.
    priority: 2
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("plot_markers"),
        step=step("plot_markers"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule mixing:
    """Show how the batches mix, before and after their correction."""
    input:
        data=rules.read.output.data,
        model=rules.prepare.output.model,
        prepared=rules.prepare.output.part,
        roles=rules.design.output.roles,
    output:
        figures=report(
            built(*figure_files("batch_mixing")),
            caption="../workflow/report/mixing.rst",
            category="Batches",
        ),
        facts="work/{run}/mixing.json",
    log:
        "logs/mixing.{run}.log",
    benchmark:
        "work/{run}/benchmarks/mixing.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(2000, 4),
    params:
        settings=settings("mixing"),
        step=step("mixing"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
