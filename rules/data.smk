rule read:
    """Read the input, and keep the rows and features that pass quality control."""
    input:
        files=declarable(sources),
    output:
        data="work/{run}/data.h5ad",
        screened="work/{run}/screened.h5ad",
        dropped=built("tables/dropped.tsv"),
        dropped_features=built("tables/dropped_features.tsv"),
        facts="work/{run}/read.json",
    log:
        "logs/read.{run}.log",
    benchmark:
        "work/{run}/benchmarks/read.tsv"
    conda:
        CPU_ENV
    threads: 2
    resources:
        **asks(2000, 8, input_mb=size_mb(sources)),
    params:
        settings=settings("read", intake=intake_settings(config), stamps=stamps(sources)),
        step=step("read"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule design:
    """Check the label, donors and batches, and make the split that every score shares."""
    input:
        data=rules.read.output.data,
        screened=rules.read.output.screened,
    output:
        roles="work/{run}/roles.h5ad",
        compared="work/{run}/compared.h5ad",
        part="work/{run}/design.h5ad",
        folds=built("tables/folds.tsv"),
        facts="work/{run}/design.json",
    log:
        "logs/design.{run}.log",
    benchmark:
        "work/{run}/benchmarks/design.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("design", study=design_settings(config)),
        step=step("design"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule prepare:
    """Fit the preparation, apply it, and find principal components."""
    input:
        data=rules.read.output.data,
    output:
        unscaled="work/{run}/values.h5ad",
        features="work/{run}/features.h5ad",
        axes="work/{run}/pca.safetensors",
        part="work/{run}/prepare.h5ad",
        model=built("model/preparation.safetensors"),
        facts="work/{run}/prepare.json",
    log:
        "logs/prepare.{run}.log",
    benchmark:
        "work/{run}/benchmarks/prepare.tsv"
    conda:
        CPU_ENV
    threads: beside_others(4)
    resources:
        **asks(2000, 4),
    params:
        settings=settings("prepare", batch=config["batch"], **config["prepare"]),
        step=step("prepare"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
