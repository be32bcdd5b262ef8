from snakemake.utils import min_version

min_version("9.14")


report: "workflow/report/workflow.rst"


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/evnet.smk"
include: "rules/explain.smk"
include: "rules/rfphate.smk"
include: "rules/tsne.smk"
include: "rules/scoreboard.smk"
include: "rules/patterns.smk"
include: "rules/panel.smk"
include: "rules/figures.smk"
include: "rules/results.smk"


onerror:
    print(reported_error(Path("logs").glob("*.log"), STARTED) or "", file=sys.stderr)


rule all:
    default_target: True
    input:
        expand(rules.publish.output.receipt, run=RUN),
