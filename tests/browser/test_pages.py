"""The explorer, and the report of a run that it made, in a real browser."""

import zipfile

import anndata as ad
import pandas as pd
import pytest
from browsing import (
    CHROMIUM,
    browser,
    click,
    downloaded,
    explorer,
    features,
    hover,
    lasso,
    new_page,
    redrawn,
)
from playwright.sync_api import expect
from support import cells, saved

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the path")

GENE, CLASS = '=cmd|"<script>alert(1)</script>', "</script><img src=x onerror=alert(2)>'"
FILE = 'it\'s <img src=x onerror=alert(3)> "mine"'
OPTIONAL = ("supervised", "rfphate", "tsne", "panel", "patterns", "evidence", "scoreboard")


@pytest.fixture(scope="module")
def launched():
    with browser() as each:
        yield each


def start(page, *stages):
    for stage in OPTIONAL:
        page.set_checked(f".stage [value={stage}]", stage in stages)
    page.click("#run")


@pytest.fixture(scope="module")
def session(launched, tmp_path_factory):
    """A page on which a file of hostile names was uploaded and run, in 3-D."""
    data = cells(300)
    # Three held-out donors would confirm a pattern only narrowly.
    data.obs["donor"] = [f"d{row // 30}" for row in range(300)]
    data.obs["type"] = data.obs["type"].replace("type 0", CLASS)
    data.var_names = [GENE, *data.var_names[1:]]
    folder = tmp_path_factory.mktemp("explored")
    with explorer(folder) as address:
        page = new_page(launched)
        page.goto(address)
        page.select_option("#source", "upload")
        page.set_input_files("#input", saved(data, tmp_path_factory.mktemp("mine"), FILE))
        page.fill("[name=label]", "type")
        page.fill("[name=donor]", "donor")
        page.select_option("[name='evnet.n_components']", "3")
        with redrawn(page, "right"):
            start(page, "panel", "patterns", "tsne")
            expect(page.locator("#progress")).to_contain_text("Step", timeout=30_000)
        (out,) = folder.glob("explorer/run-*")
        yield page, out, ad.read_h5ad(out / "result.h5ad")


@pytest.fixture
def page(session):
    with redrawn(session[0], "right"):
        session[0].click("#clear")
    session[0].problems.clear()
    return session[0]


def places(result, name, key="X_tsne"):
    return result.obsm[key][(result.obs["type"] == name).to_numpy()]


def test_lasso_read_the_genes_and_download(page, session):
    _, _, result = session
    assert page.inner_text("#title") == f"{FILE}.h5ad"
    with redrawn(page, "right"):
        lasso(page, "right", places(result, CLASS))
    assert GENE in features(page, "answer")[:10]
    table = pd.read_csv(downloaded(page, page.locator("#save-table")), sep="\t")
    assert set(table.query("direction == 'up'")["name"][:5]) == {f"'{GENE}", "G1", "G2", "G3", "G4"}
    # The other map shows the same rows in colour.
    lit = page.evaluate("document.querySelector('#left .plot').data.slice(1).map(t => t.x.length)")
    assert len(lit) == 1 and 80 <= lit[0] <= 100
    page.click("#save")
    annotated = ad.read_h5ad(downloaded(page, page.locator("#saved")))
    chosen = annotated.obs.query("selection == 'selected'")
    assert len(chosen) == lit[0] and set(chosen["type"]) == {CLASS}
    assert (annotated.X != result.X).nnz == 0
    names = zipfile.ZipFile(downloaded(page, page.locator("#download"))).namelist()
    assert {"result.h5ad", "report.html", "tables/panel.tsv", "model/manifest.json"} < set(names)
    assert page.problems == []


def test_a_second_selection_gives_the_way_and_a_click_a_rows_parts(page, session):
    _, _, result = session
    with redrawn(page, "right"):
        page.locator("#left .legend button", has_text="type 1").click()
        page.wait_for_selector("#answer h3")
    page.check("#second")
    lasso(page, "right", places(result, "type 2"))
    expect(page.locator("#answer h3")).to_contain_text("From 100 rows to")
    assert set(features(page, "answer")[:8]) < {f"G{gene}" for gene in range(5, 15)}
    page.wait_for_function(
        "() => document.querySelector('#left .plot').data.at(-1).mode == 'lines+markers'"
    )
    with redrawn(page, "right"):
        page.click("#clear")
    name = click(page, "right", places(result, "type 2")[0]).split()[0]
    assert result.obs["type"][name] == "type 2"
    expect(page.locator("#answer h3")).to_have_text(f"Why {name} lies here")
    page.select_option("#left .map", label="EVNet, 3-D")
    page.check("#routes")
    page.wait_for_function(
        "() => document.querySelector('#left .plot').data.filter(t => t.z && t.line).length > 2"
    )
    page.uncheck("#routes")
    page.select_option("#left .map", index=0)
    page.fill("#feature", "g77")
    page.press("#feature", "Enter")
    expect(page.locator("#right .colour option:checked")).to_have_text("G77")
    assert page.problems == []


def test_a_bad_upload_a_failed_run_and_a_cancelled_one_leave_the_result(page, session, tmp_path):
    _, out, result = session
    before, error = (out / "result.h5ad").read_bytes(), page.locator("#error")
    page.fill("[name=label]", "tpye")
    start(page)
    expect(error).to_have_text(
        "error: --label names 'tpye', which is not a column; did you mean 'type'?", timeout=60_000
    )
    page.fill("[name=label]", "")
    page.fill("[name=seed]", "soon")
    start(page)
    expect(error).to_contain_text("the setting seed is 'soon'")
    page.fill("[name=seed]", "1")
    start(page)
    expect(page.locator("#progress")).to_contain_text("Step", timeout=60_000)
    page.click("#cancel")
    expect(page.locator("#progress")).to_have_text("The run was cancelled.")
    (tmp_path / "cut.h5ad").write_bytes(before[:3000])
    page.select_option("#source", "upload")
    page.set_input_files("#input", tmp_path / "cut.h5ad")
    expect(error).to_contain_text("error: cannot read cut.h5ad")
    assert (
        page.locator("#results option").count() == 1
        and (out / "result.h5ad").read_bytes() == before
    )
    lasso(page, "right", places(result, "type 1"))
    expect(page.locator("#answer h3")).to_contain_text("What sets these")


def test_on_the_demo_a_lasso_around_the_b_cells_names_their_markers(launched, tmp_path):
    with explorer(tmp_path) as address:
        page = new_page(launched)
        page.goto(address)
        expect(page.locator("[name=label]")).to_have_value("bulk_labels")
        with redrawn(page, "right"):
            start(page)
        (path,) = tmp_path.glob("explorer/run-*/result.h5ad")
        result = ad.read_h5ad(path)
        lasso(
            page,
            "left",
            result.obsm["X_evnet"][(result.obs["bulk_labels"] == "CD19+ B").to_numpy()],
        )
        page.wait_for_selector("#answer h3")
        assert {"CD79A", "CD79B"} < set(features(page, "answer")) and page.problems == []
    text = path.with_name("report.html").read_text()
    for skipped in (
        "The panel and its test were skipped",
        "patterns was skipped",
        "maps was skipped",
    ):
        assert skipped in text


def test_the_report_works_offline_and_alone(launched, session, tmp_path):
    _, out, result = session
    (alone := tmp_path / "sent.html").write_bytes((out / "report.html").read_bytes())
    page = new_page(launched, offline=True)
    page.goto(alone.as_uri())
    page.wait_for_selector("#map[data-drawn]")
    cards = page.locator(".card")
    assert page.inner_text("h1") == f"{FILE}.h5ad" and "Signal." in cards.nth(1).inner_text()
    assert cards.last.bounding_box()["y"] < 600
    # A class has scanpy's colour.
    drawn = page.evaluate("document.querySelector('#map .plot').data.map(t => t.marker.color)")
    assert drawn == list(result.uns["type_colors"])
    with redrawn(page, "map"):
        page.select_option("#map .map", label="t-SNE")
    hover(page, "map", place := places(result, CLASS)[0])
    assert f"type: {CLASS}" in page.inner_text("#map .tip")
    with redrawn(page, "map"):
        click(page, "map", place)
    assert GENE in features(page, "side")
    with redrawn(page, "map"):
        page.locator("#side .link", has_text="=cmd").click()
    assert page.locator("#map .colour option:checked").text_content() == GENE
    with redrawn(page, "map"):
        page.locator("[data-pattern]").first.click()
    support = pd.read_csv(out / "tables/patterns.tsv", sep="\t")["support"][0]
    lit = page.evaluate("document.querySelector('#map .plot').data.slice(1).map(t => t.x.length)")
    assert sum(lit) == support
    assert page.problems == [] and [
        url for url in page.requests if url[:5] not in ("data:", "blob:")
    ] == [alone.as_uri()]


def test_the_reports_tables_sort_search_and_download(launched, session):
    page = new_page(launched, offline=True)
    page.goto((session[1] / "report.html").as_uri())
    table = page.locator("[data-name=differential]")
    tools = table.locator("xpath=../preceding-sibling::div[1]")
    for _ in range(2):
        table.get_by_role("button", name="Effect").click()
    saved_table = pd.read_csv(downloaded(page, tools.locator("button")), sep="\t")
    assert len(saved_table) > 10 and saved_table["Effect"].is_monotonic_decreasing
    tools.locator("input").fill("=CMD")
    found = pd.read_csv(downloaded(page, tools.locator("button")), sep="\t")
    assert list(found.iloc[:, 0]) == [f"'{GENE}"] and list(found["Class"]) == [CLASS]
    methods = page.inner_text("#paragraph")
    assert "split by donor" in methods and "t-SNE" in methods and "RF-PHATE" not in methods
