import os
import sys
import time
from functools import partial
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from pellucid import __version__, layout
from pellucid._launch import WORKERS
from pellucid.layout import RUN, figure_files, result_files, roles, runs, source_paths
from pellucid.readers.provenance import check_unchanged
from pellucid.workflow.arguments import cohort_settings, design_settings, intake_settings
from pellucid.workflow.arguments import map_settings, tsne_settings, validation_settings
from pellucid.workflow.resources import resources, uses_gpu
from pellucid.workflow.running import reported_errors
from pellucid.workflow.series import is_series, members_of, normalised, shared_settings
from pellucid.workflow.settings import resolve
from pellucid.workflow.wiring import declarable, settings, size_mb, stamps, step_command

STARTED = time.time()
DEPLOYMENT = workflow.deployment_settings.deployment_method
# The command's warm workers serve only its own machine and environment.
if DEPLOYMENT or workflow.remote_exec:
    os.environ.pop(WORKERS, None)

series = normalised(config) if is_series(config) else None
config = shared_settings(series) if series else resolve(config)
sources = [] if series else source_paths(config)
if workflow.is_main_process:
    check_unchanged(sources, config["checksums"])

RESULTS = layout.SERIES_RESULTS if series else result_files(config)
CPU_ENV = "../envs/cpu.yaml"
TRAINING_ENV = "../envs/cuda.yaml" if uses_gpu(config) else CPU_ENV
step = partial(step_command, "python" if DeploymentMethod.CONDA in DEPLOYMENT else sys.executable)
asks = partial(resources, config)


wildcard_constraints:
    run=r"[\w-]+",


def built(*names):
    """Return where results are built, before `publish` puts them in place."""
    paths = [f"work/{{run}}/results/{name}" for name in names]
    return paths if len(paths) > 1 else paths[0]


def beside_others(most):
    """Return a number of threads that leaves a core for other steps."""
    cores = workflow.resource_settings.max_threads or workflow.resource_settings.cores
    return max(1, min(most, cores - 1)) if cores else most
