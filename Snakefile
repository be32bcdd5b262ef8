from snakemake.utils import min_version

min_version("9.14")


report: "workflow/report/workflow.rst"


include: "rules/common.smk"


if series:

    include: "rules/series.smk"

else:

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


include: "rules/publish.smk"


onerror:
    folders = [".", *(member.folder for member in MEMBERS)] if series else ["."]
    for _, error in reported_errors(map(Path, folders), STARTED):
        print(f"error: {error}", file=sys.stderr)


rule all:
    default_target: True
    input:
        expand(rules.publish.output.receipt, run=RUN),
