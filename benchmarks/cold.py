"""Every command and estimator in a new process, on the demo, on Kang and on ten times Kang."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from common import DATA, FILES, PELLUCID, heading, row, seconds_of, write_tenfold

from pellucid.workflow.settings import demo_settings

READ = """import sys, pellucid
data = pellucid.read(sys.argv[1], matrix="auto")
x, y = pellucid.Preparation().fit_transform(data), data.obs[sys.argv[2]]
"""
FITS = {
    "`read` and `Preparation` alone": "",
    "`EVNet`": "pellucid.EVNet().fit(x)",
    "`RFPHATE`": "pellucid.RFPHATE().fit(x, y)",
    "`SteppedTSNE`": "pellucid.SteppedTSNE().fit(x)",
    "`PDD`": "pellucid.PDD().fit(x, y)",
    "`PanelSelector`": "pellucid.PanelSelector().fit(x, y)",
}


def opening(out):
    """Return the seconds until the explorer has sent a result's map."""
    started = time.perf_counter()
    with subprocess.Popen([PELLUCID, "explore", out], stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().split()[1]
        urlopen(address.replace("/?", "/open?result=.&")).read()
        seconds = time.perf_counter() - started
        server.terminate()
    return seconds


def measured(data, label, donor, folder):
    run = [PELLUCID, "run", data, "--label", label, "--donor", donor, "-o", folder / "labelled"]
    commands = {
        "`--help`": [PELLUCID, "--help"],
        "`check`, with the label": [PELLUCID, "check", *run[2:]],
        "`run`": [PELLUCID, "run", data, "-o", folder / "plain"],
        "`run`, with the label": run,
        "The same again": run,
        "`apply`, to the same rows": [PELLUCID, "apply", run[-1], data, "-o", folder / "applied"],
    }
    seconds = {title: seconds_of(command) for title, command in commands.items()}
    seconds["`explore`, until the map is sent"] = opening(run[-1])
    for title, fit in FITS.items():
        seconds[title] = seconds_of([sys.executable, "-c", READ + fit, data, label])
    return seconds


with tempfile.TemporaryDirectory() as name:
    demo, scratch = demo_settings(), Path(name)
    studies = {
        "demo": (demo["input"], demo["label"], "none"),
        "kang": (DATA / FILES["kang"], "cell_type", "donor"),
        "tenfold": (write_tenfold(scratch / "cells.h5ad"), "cell_type", "donor"),
    }
    columns = {name: measured(*studies[name], scratch / name) for name in sys.argv[1:] or studies}
heading("Seconds", *columns)
for title in next(iter(columns.values())):
    row(title, *(f"{column[title]:.1f}" for column in columns.values()))
