"""The report and the explorer in Chromium, on a finished run or on 100,000 labelled cells.

python benchmarks/pages.py [OUT]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PELLUCID
from scaling import write_cells

from pellucid.steps.files import read_slot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import browser, explorer, lasso, new_page, redrawn

ROUNDS = 3
# The times from the end of a drag until the answer is in the page, and until both maps are redrawn.
STOPWATCH = """() => {
  addEventListener("mouseup", () => (window.released = performance.now()), true);
  const watch = (id, options) => new MutationObserver(
    () => (window[`${id}After`] = (performance.now() - released) / 1000)
  ).observe(document.getElementById(id), options);
  watch("answer", {childList: true});
  watch("right", {attributes: true});
}"""


def measure(out):
    print(f"report: {(out / 'report.html').stat().st_size / 1e6:.1f} MB")
    seconds = []
    for _ in range(ROUNDS):
        with browser() as launched:
            page, started = new_page(launched, offline=True), time.perf_counter()
            page.goto((out / "report.html").as_uri(), wait_until="commit")
            page.wait_for_function("() => document.querySelector('#map')?.dataset.drawn")
            seconds.append(time.perf_counter() - started)
            said = page.inner_text("#map .quiet")
    print(f"its map is drawn after {np.median(seconds):.1f} s: {said}")
    regions = read_slot(out / "result.h5ad", "obs")["evnet_region"].cat.codes.to_numpy()
    places = read_slot(out / "result.h5ad", "obsm/X_evnet")
    with browser() as launched, explorer(out) as address:
        page, started = new_page(launched), time.perf_counter()
        page.goto(address)
        page.wait_for_selector("#right[data-drawn]", timeout=240_000)
        print(f"explorer: open after {time.perf_counter() - started:.1f} s")
        page.evaluate(STOPWATCH)
        for region in range(ROUNDS):
            with redrawn(page, "right"):
                lasso(page, "left", places[regions == region][:3000])
            answered, drawn = page.evaluate("[answerAfter, rightAfter]")
            title = page.inner_text("#answer h3")
            print(f"{title}: answered in {answered:.2f} s, maps redrawn in {drawn:.2f} s")


if sys.argv[1:]:
    measure(Path(sys.argv[1]).resolve())
else:
    with tempfile.TemporaryDirectory() as name:
        write_cells(path := Path(name) / "cells.h5ad", 100_000)
        out = path.with_suffix("")
        subprocess.run([PELLUCID, "run", path, "-o", out, "--label", "cell_type"], check=True)
        measure(out)
