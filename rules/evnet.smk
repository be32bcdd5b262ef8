rule evnet:
    """Train the map."""
    input:
        features=rules.prepare.output.features,
        axes=rules.prepare.output.axes,
        # Training waits for the checks, but a new label or split does not redo it.
        checked=ancient(rules.design.output.facts),
    output:
        part="work/{run}/evnet.h5ad",
        model=built("model/evnet.safetensors"),
        facts="work/{run}/evnet.json",
    log:
        "logs/evnet.{run}.log",
    benchmark:
        "work/{run}/benchmarks/evnet.tsv"
    # It goes first: it needs every core, and a wrong device stops the run before other training.
    priority: 4
    conda:
        TRAINING_ENV
    threads: 4
    resources:
        **asks(2000, 2, trains=True),
    params:
        settings=settings("evnet", **map_settings(config, "evnet")),
        step=step("evnet"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


# The map needs every core and most steps need the map, so a long step must not start before it.
AFTER_MAP = ancient(rules.evnet.output.facts)


rule regions:
    """Divide the map into regions."""
    input:
        evnet=rules.evnet.output.part,
    output:
        part="work/{run}/regions.h5ad",
        facts="work/{run}/regions.json",
    log:
        "logs/regions.{run}.log",
    benchmark:
        "work/{run}/benchmarks/regions.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("regions", seed=config["seed"], **config["regions"]),
        step=step("regions"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule reference:
    """Record what the rows were like, for placing new ones."""
    input:
        data=rules.read.output.data,
        axes=rules.prepare.output.axes,
        preparation=rules.prepare.output.model,
        design=rules.design.output.part,
        evnet=rules.evnet.output.part,
        regions=rules.regions.output.part,
    output:
        model=built("model/reference.safetensors"),
    log:
        "logs/reference.{run}.log",
    benchmark:
        "work/{run}/benchmarks/reference.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 1),
    params:
        settings=settings(
            "reference", names=roles(config), read=config["read"], types=config["table"]["types"]
        ),
        step=step("reference"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule supervised:
    """Train a second map with the label, holding out one fold."""
    input:
        data=rules.read.output.data,
        preparation=rules.prepare.output.model,
        design=rules.design.output.part,
        roles=rules.design.output.roles,
        after=AFTER_MAP,
    output:
        part="work/{run}/supervised.h5ad",
        models=built(*layout.SUPERVISED_MODELS),
        figures=report(
            built(*figure_files("evnet_supervised")),
            caption="../workflow/report/supervised.rst",
            category="Maps",
        ),
        facts="work/{run}/supervised.json",
    log:
        "logs/supervised.{run}.log",
    benchmark:
        "work/{run}/benchmarks/supervised.tsv"
    conda:
        TRAINING_ENV
    threads: beside_others(4)
    resources:
        **asks(2000, 4, trains=True),
    params:
        settings=settings("supervised", title=config["label"], evnet=map_settings(config, "evnet")),
        step=step("supervised"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
