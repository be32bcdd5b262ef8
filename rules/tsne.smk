rule tsne:
    """Map a small input or a mixed table with t-SNE, stepping down to its perplexity."""
    input:
        data=rules.read.output.data,
        read=rules.read.output.facts,
        prepared=rules.prepare.output.facts,
        features=rules.prepare.output.features,
        roles=rules.design.output.roles,
        regions=rules.regions.output.part,
    output:
        part="work/{run}/tsne.h5ad",
        model=built("model/tsne.safetensors"),
        figures=report(
            built(*figure_files(*layout.tsne_figures(config))),
            caption="../workflow/report/tsne.rst",
            category="t-SNE",
        ),
        facts="work/{run}/tsne.json",
    log:
        "logs/tsne.{run}.log",
    benchmark:
        "work/{run}/benchmarks/tsne.tsv"
    # It needs every core, so if it came last, the scoreboard would then run alone.
    priority: 3
    conda:
        TRAINING_ENV
    threads: 4
    resources:
        **asks(3000, 4, trains=True),
    params:
        settings=settings("tsne", titles=roles(config), **tsne_settings(config)),
        step=step("tsne"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
