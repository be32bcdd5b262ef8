import sys
import time
from functools import partial
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from pellucid import __version__, layout
from pellucid.layout import RUN, figure_files, result_files, roles, runs, source_paths
from pellucid.settings import cohort_settings, design_settings, intake_settings, map_settings
from pellucid.settings import resolve, tsne_settings, validation_settings
from pellucid.wiring import declarable, reported_error, settings, stamps, step_command

STARTED = time.time()
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

config = resolve(config)
step = partial(step_command, "python" if USES_CONDA else sys.executable)
sources = source_paths(config)


wildcard_constraints:
    run=r"[\w-]+",


def built(*names):
    """Return where results are built, before `publish` puts them in place."""
    paths = [f"work/{{run}}/results/{name}" for name in names]
    return paths if len(paths) > 1 else paths[0]


def memory(base_mb, copies):
    """Return a `mem_mb` of a base, plus some copies of the rule's input."""
    return lambda wildcards, input: int(base_mb + copies * input.size_mb)
