"""Run every rule under `--sdm conda`: python tests/system/conda.py [FOLDER_FOR_ENVIRONMENTS].

It needs `conda` on the path, and builds the CPU and the CUDA environment, about 8 GB in all.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import torch
import yaml
from proving import ROOT, finish, passed, start

from pellucid.workflow.settings import demo_settings


def every_rule(folder, in_conda):
    """A series has every rule, if a run of it has a label and batches."""
    settings = {"datasets": {"demo": demo_settings() | {"batch": "phase"}}}
    (folder / "series.yaml").write_text(yaml.safe_dump(settings))
    printed = finish(
        start("run", "--config", folder / "series.yaml", "-o", folder / "a", *in_conda)
    )
    texts = (path.read_text() for path in ROOT.glob("rules/*.smk"))
    rules = {name for text in texts for name in re.findall(r"(?m)^rule (\w+):", text)}
    assert set(re.findall(r"(?m)^\d\d:\d\d:\d\d  (\w+)", printed)) == rules
    summary = json.loads((folder / "a/runs/demo/summary.json").read_text())
    assert summary["verdict"] == "signal" and summary["versions"]["python"].startswith("3.12")
    passed(f"all {len(rules)} rules ran in the CPU environment, with {summary['versions']}")


def on_a_gpu(folder, in_conda):
    status = 0 if torch.cuda.is_available() else 1
    printed = finish(start("demo", "-o", folder / "b", "--device", "cuda", *in_conda), status)
    assert not status or "torch finds 0 GPUs" in printed, printed
    used = re.findall(r"Activating conda .*", (folder / "b/logs/snakemake.log").read_text())
    assert len(set(used)) == 2
    passed("training went to the CUDA environment" + status * ", which found no GPU here")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(sys.argv[1] if sys.argv[1:] else f"{name}/environments").resolve()
        options = ("--", "--sdm", "conda", "--conda-prefix", prefix)
        every_rule(Path(name), options)
        on_a_gpu(Path(name), options)
