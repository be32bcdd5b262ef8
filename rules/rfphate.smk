rule rfphate:
    """Grow a forest on the label, and map its out-of-bag proximities."""
    input:
        data=rules.read.output.data,
        preparation=rules.prepare.output.model,
        features=rules.prepare.output.features,
        unscaled=rules.prepare.output.unscaled,
        roles=rules.design.output.roles,
        design=rules.design.output.part,
        after=AFTER_MAP,
    output:
        held_out="work/{run}/rfphate_held_out.h5ad",
        part="work/{run}/rfphate.h5ad",
        model=built("model/rfphate.safetensors"),
        table=built("tables/rfphate_importance.tsv"),
        figures=report(
            built(*figure_files(*layout.rfphate_figures(config))),
            caption="../workflow/report/rfphate.rst",
            category="RF-PHATE",
        ),
        facts="work/{run}/rfphate.json",
    log:
        "logs/rfphate.{run}.log",
    benchmark:
        "work/{run}/benchmarks/rfphate.tsv"
    # It is the longest step, and only partly parallel, so others run beside it.
    priority: 3
    conda:
        TRAINING_ENV
    threads: beside_others(8)
    resources:
        **asks(3000, 1, trains=True),
    params:
        settings=settings("rfphate", titles=roles(config), **map_settings(config, "rfphate")),
        step=step("rfphate"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
