"""Seconds to draw a map, PCA and neighbour search included, and to place a fifth as many rows.

Each figure is the median of rounds in which the methods take turns. Run it on an idle machine.
"""

import time

import numpy as np
from common import heading, load, row
from methods import chosen

# UMAP compiles one search for fewer than 4,096 rows, and another for more.
WARM_UP_ROWS = (1000, 5000)


def seconds(method, x, new, seed):
    # The last method's idle threads spin for a moment, and would slow this one.
    time.sleep(0.3)
    started = time.perf_counter()
    place = method(x, seed)[1]
    fitted = time.perf_counter()
    time.sleep(0.3)
    resumed = time.perf_counter()
    place(new)
    return fitted - started, time.perf_counter() - resumed


sets, methods = chosen(__doc__, "evnet,pacmap,umap")
for n_rows in WARM_UP_ROWS:
    noise = np.random.default_rng(0).random((n_rows, 60), dtype=np.float32)
    for method in methods.values():
        seconds(method, noise, noise[::5], 0)
rivals = [key for key in methods if key not in ("evnet", "thorough")]
heading("data", "rows", *methods, *(f"share of {key}" for key in rivals), "placing, ms", "rival's")
for name in sets:
    x = load(name)[0]
    new = x[::5].copy()
    rounds = [
        [seconds(method, x, new, seed) for method in methods.values()]
        for seed in range(5 if x.shape[0] < 20_000 else 3)
    ]
    fit, place = (dict(zip(methods, times, strict=True)) for times in np.median(rounds, axis=0).T)
    fastest = min(place[key] for key in rivals)
    row(
        name,
        f"{x.shape[0]:,}",
        *(f"{value:.2f}" for value in fit.values()),
        *(f"{fit['evnet'] / fit[key]:.2f}" for key in rivals),
        f"{1000 * place['evnet']:.1f}",
        f"{1000 * fastest:.0f} ({fastest / place['evnet']:.0f}x)",
    )
