"""The manual's commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, SHARED, needs_shared

from pellucid import __version__
from pellucid.workflow.series import resolve_any

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@needs_shared
@pytest.mark.parametrize(
    ("page", "name", "source"),
    [
        ("tutorial-cells.md", "kang.h5ad", "sc_kang_pbmc_8donors.h5ad"),
        ("tutorial-proteins.md", "Alzheimer.xlsx", "prot_alzheimer_csf.xlsx"),
    ],
)
def test_a_tutorial_runs_as_written(page, name, source, tmp_path):
    (tmp_path / name).symlink_to(SHARED / "data" / source)
    own = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    for language, program in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
        code = "".join(blocks(ROOT / "docs" / page, language))
        ended = subprocess.run(
            [*program, code], cwd=tmp_path, env=os.environ | own, capture_output=True, text=True
        )
        assert ended.returncode == 0 and ended.stdout, ended.stderr


@pytest.mark.parametrize("page", ["command.md", "series.md", "cluster.md"])
def test_the_settings_shown_are_valid(page):
    shown = blocks(ROOT / "docs" / page, "yaml")
    assert shown and all(resolve_any({"input": "x"} | yaml.safe_load(text)) for text in shown)


def test_links_lead_to_a_file_and_its_heading():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            anchors = {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
            if not (target.exists() and anchor in anchors):
                broken.append((page.name, file, anchor))
    assert not broken


def test_the_citation_and_the_changelog_name_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == __version__
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
