# Only a study of donors' cells, with no cell types of its own, is pooled by the map's regions.
MAY_POOL_REGIONS = config["cell_type"] is None and "donor" in roles(config)
STUDY = {
    "data": rules.read.output.data,
    "preparation": rules.prepare.output.model,
    "regions": [rules.regions.output.part] if MAY_POOL_REGIONS else [],
    "frames": "work/{run}/cohort.h5ad",
    "record": "work/{run}/cohort_record.json",
}


rule cohort:
    """Check the panel's options, and decide what counts as a sample."""
    input:
        data=rules.read.output.data,
        roles=rules.design.output.roles,
    output:
        frames=STUDY["frames"],
        record=STUDY["record"],
        facts="work/{run}/cohort.json",
    log:
        "logs/cohort.{run}.log",
    benchmark:
        "work/{run}/benchmarks/cohort.tsv"
    # It goes first, so that a wrong option stops the run before any training.
    priority: 5
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("cohort", **cohort_settings(config)),
        step=step("cohort"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule validate:
    """Do one share of the outer folds, the left-out batches and the permutations."""
    input:
        **STUDY,
    output:
        arrays="work/{run}/validate/{share}.safetensors",
    log:
        "logs/validate_{share}.{run}.log",
    benchmark:
        "work/{run}/benchmarks/validate_{share}.tsv"
    priority: 3
    conda:
        TRAINING_ENV if MAY_POOL_REGIONS else CPU_ENV
    threads: 1
    resources:
        **asks(2000, 3, trains=MAY_POOL_REGIONS),
    params:
        settings=settings(
            "validate",
            n_shares=config["panel"]["jobs"],
            validation=validation_settings(config),
            evnet=map_settings(config, "evnet") if MAY_POOL_REGIONS else None,
        ),
        step=step("validate"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule panel:
    """Give the verdict and, if there is a signal, choose the panel from all samples."""
    input:
        **STUDY,
        shares=expand(
            rules.validate.output.arrays, share=range(config["panel"]["jobs"]), allow_missing=True
        ),
    output:
        part="work/{run}/panel.h5ad",
        models=built(*layout.PANEL_MODELS),
        tables=built(*layout.PANEL_TABLES),
        figures=report(
            built(*figure_files(*layout.PANEL_FIGURES)),
            caption="../workflow/report/panel.rst",
            category="Panel",
        ),
        facts="work/{run}/panel.json",
    log:
        "logs/panel.{run}.log",
    benchmark:
        "work/{run}/benchmarks/panel.tsv"
    priority: 3
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(2000, 3),
    params:
        settings=settings("panel", size=validation_settings(config)["size"]),
        step=step("panel"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
