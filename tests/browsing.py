"""Drive the report and the explorer in Chromium, as a person does."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.spatial import ConvexHull

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-quic", "--enable-unsafe-swiftshader"]
# The pixels of some rows, from the places that plotly was given.
PIXELS = """([id, places]) => {
  const plot = document.querySelector(`#${id} .plot`), box = plot.getBoundingClientRect();
  const {xaxis, yaxis} = plot._fullLayout;
  return places.map(([x, y]) => [box.x + xaxis.l2p(x), box.y + yaxis.l2p(y)]);
}"""


@contextmanager
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield launched
        launched.close()


def new_page(launched, **options):
    """Return a page that keeps its `problems` and `requests`."""
    page = launched.new_context(viewport={"width": 1400, "height": 1000}, **options).new_page()
    page.problems, page.requests = [], []
    page.on("console", lambda said: said.type == "error" and page.problems.append(said.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on("dialog", lambda dialog: (page.problems.append("a dialog"), dialog.dismiss()))
    page.on("request", lambda request: page.requests.append(request.url))
    return page


@contextmanager
def explorer(folder):
    """Start `pellucid explore`, and give the address that it prints."""
    program = Path(sys.executable).with_name("pellucid")
    with subprocess.Popen(
        [program, "explore", folder], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def redrawn(page, view):
    """Wait, after the block, until a map has been drawn again."""
    count = f"Number(document.getElementById('{view}').dataset.drawn ?? 0)"
    before = page.evaluate(count)
    yield
    has_failed = "document.getElementById('error')?.hidden === false"
    page.wait_for_function(f"() => {count} > {before} || {has_failed}", timeout=240_000)
    assert not page.evaluate(has_failed), page.text_content("#error")


def pixels(page, view, places):
    page.locator(f"#{view} .plot").scroll_into_view_if_needed()
    return np.array(page.evaluate(PIXELS, [view, np.asarray(places)[:, :2].tolist()]))


def lasso(page, view, places):
    """Drag the mouse around the bulk of some places."""
    points = pixels(page, view, places)
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    points = points[distances <= np.quantile(distances, 0.85)]
    points = np.vstack([points + step for step in ((9, 0), (0, 9), (-9, 0), (0, -9))])
    box = page.locator(f"#{view} .plot").bounding_box()
    least, size = np.array([[box["x"], box["y"]], [box["width"], box["height"]]])
    corners = points[ConvexHull(points).vertices].clip(least + 1, least + size - 1)
    # Plotly's handles and buttons lie along the edges, so the drag starts nearest the middle.
    corners = np.roll(corners, -np.linalg.norm(corners - least - size / 2, axis=1).argmin(), axis=0)
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner)
    page.mouse.up()


def hover(page, view, place):
    """Rest the mouse on a place, and return the tip that shows."""
    x, y = pixels(page, view, [place])[0]
    page.mouse.move(x - 1, y)
    page.wait_for_timeout(120)
    page.mouse.move(x, y)
    page.wait_for_timeout(120)
    page.locator(f"#{view} .tip").wait_for()
    return page.inner_text(f"#{view} .tip")


def click(page, view, place):
    tip = hover(page, view, place)
    page.mouse.down()
    page.mouse.up()
    return tip


def features(page, where):
    return page.locator(f"#{where} .features .link").all_text_contents()


def downloaded(page, control):
    with page.expect_download() as started:
        control.click()
    return Path(started.value.path())
