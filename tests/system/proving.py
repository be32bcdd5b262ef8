"""What the system scripts share. They take minutes, or need root, so pytest leaves them alone."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import anndata as ad
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PELLUCID = Path(sys.executable).with_name("pellucid")
# A background job ignores Ctrl-C, and so would the commands that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def start(*arguments, program=PELLUCID, **options):
    """Start the command in a process group of its own, as a shell does."""
    return subprocess.Popen(
        [program, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process, status=0):
    """Wait for the command, check its exit status, and return what it printed."""
    printed = process.communicate()[0]
    assert process.returncode == status, f"exit status {process.returncode}:\n{printed}"
    return printed


def wait_for(condition, seconds=120):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def assert_same_results(first, second):
    """Check that two output folders hold the same tables, models, coordinates and annotations."""
    names = [
        sorted(path.relative_to(out) for path in (*out.glob("tables/*"), *out.glob("model/*")))
        for out in (first, second)
    ]
    assert names[0] and names[0] == names[1], names
    differing = [n for n in names[0] if (first / n).read_bytes() != (second / n).read_bytes()]
    assert not differing, differing
    one, other = (ad.read_h5ad(out / "result.h5ad") for out in (first, second))
    assert one.obs.equals(other.obs) and one.var.equals(other.var)
    assert set(one.obsm) == set(other.obsm)
    for key in one.obsm:
        np.testing.assert_array_equal(one.obsm[key], other.obsm[key])


def passed(claim):
    print(f"{time.strftime('%H:%M:%S')}  ok  {claim}", flush=True)
