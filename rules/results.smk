# A new stage joins the results through these lists and `pellucid.layout.result_files`.
PARTS = [rules.design, rules.prepare, rules.evnet, rules.regions, rules.explain]
FACTS = [rules.read, rules.design, rules.prepare, rules.evnet, rules.regions]
FACTS += [rules.plot_maps, rules.explain]
MODELS = [rules.prepare.output.model, rules.evnet.output.model, rules.reference.output.model]
if "batch" in roles(config):
    FACTS.append(rules.mixing)
if runs(config, "evidence"):
    FACTS.append(rules.evidence)
if runs(config, "supervised"):
    PARTS.append(rules.supervised)
    FACTS.append(rules.supervised)
    MODELS += rules.supervised.output.models
if runs(config, "rfphate"):
    PARTS.append(rules.rfphate)
    FACTS.append(rules.rfphate)
    MODELS.append(rules.rfphate.output.model)
if runs(config, "tsne"):
    PARTS.append(rules.tsne)
    FACTS.append(rules.tsne)
    MODELS.append(rules.tsne.output.model)
if runs(config, "scoreboard"):
    PARTS.append(rules.scoreboard)
    FACTS.append(rules.scoreboard)
if runs(config, "patterns"):
    PARTS.append(rules.patterns)
    FACTS.append(rules.patterns)
    MODELS += rules.patterns.output.models
if runs(config, "panel"):
    PARTS.append(rules.panel)
    FACTS += [rules.cohort, rules.panel]
    MODELS += rules.panel.output.models


rule summary:
    """Gather every stage's facts, and record the settings."""
    input:
        facts=[stage.output.facts for stage in FACTS],
        markers=rules.explain.output.markers,
        models=MODELS,
    output:
        summary=built("summary.json"),
        resolved=built("config.yaml"),
        manifest=built("model/manifest.json"),
    log:
        "logs/summary.{run}.log",
    benchmark:
        "work/{run}/benchmarks/summary.tsv"
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(500, 2),
    params:
        settings=settings("summary", config=config | {"checksums": {}}, version=__version__),
        step=step("summary"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule assemble:
    """Merge every stage's part into one h5ad file."""
    input:
        data=rules.read.output.data,
        unscaled=rules.prepare.output.unscaled,
        parts=[stage.output.part for stage in PARTS],
        preparation=rules.prepare.output.model,
        model=rules.evnet.output.model,
        summary=rules.summary.output.summary,
        resolved=rules.summary.output.resolved,
    output:
        result=built("result.h5ad"),
        shown="work/{run}/scene.json",
    log:
        "logs/assemble.{run}.log",
    benchmark:
        "work/{run}/benchmarks/assemble.tsv"
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(1000, 2),
    params:
        settings=settings("assemble", columns=list(roles(config).values())),
        step=step("assemble"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"


rule report:
    """Write the offline report."""
    input:
        summary=rules.summary.output.summary,
        resolved=rules.summary.output.resolved,
        shown=rules.assemble.output.shown,
        figures=built(*(name for name in result_files(config) if name.endswith(".png"))),
    output:
        page=built("report.html"),
    log:
        "logs/report.{run}.log",
    benchmark:
        "work/{run}/benchmarks/report.tsv"
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        **asks(500, 2),
    params:
        settings=settings("report"),
        step=step("report"),
    shell:
        "{params.step:q} {params.settings:q} {log:q}"
