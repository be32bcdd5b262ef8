import shutil
import subprocess
import sys

import pytest

from pellucid.layout import PACKAGE
from pellucid.workflow import wiring


def test_a_steps_digest_follows_the_code_that_it_uses(tmp_path, monkeypatch):
    monkeypatch.setattr(wiring, "PACKAGE", package := shutil.copytree(PACKAGE, tmp_path / "copy"))

    def changed_by(file):
        steps = [path.stem for path in package.glob("steps/*.py") if path.stem != "apply"]
        before = {step: wiring.settings(step)(None) for step in steps}
        with (package / file).open("a") as source:
            source.write("\n")
        return {step for step in steps if wiring.settings(step)(None) != before[step]}

    assert changed_by("evnet/loss.py") == {
        *("evnet", "explain", "evidence", "supervised", "validate", "panel"),
    }
    assert changed_by("panel/gated.py") >= {"validate", "panel"}
    assert changed_by("rfphate/bags.py") == {"rfphate"}
    assert changed_by("pdd/votes.py") == {"patterns"}
    assert changed_by("report/patterns.html") == {"report"}
    assert changed_by("tsne/repulsion.py") == {"tsne"}
    assert changed_by("readers/fcs.py") == {"read"}
    assert changed_by("report/static/maps.js") == changed_by("report/page.html") == {"report"}


@pytest.mark.parametrize(
    ("step", "unused"),
    [
        ("read", {"scanpy", "torch", "sklearn", "matplotlib"}),
        ("prepare", {"scanpy", "torch", "sklearn", "matplotlib"}),
        ("evnet", {"scanpy", "matplotlib"}),
        ("regions", {"scanpy", "torch", "sklearn"}),
        ("patterns", {"scanpy", "torch"}),
        ("tsne", {"numpy"}),
        ("scoreboard", {"scanpy", "torch", "sklearn"}),
        ("plot_markers", {"anndata", "pandas"}),
        ("cohort", {"scanpy", "torch", "sklearn", "matplotlib"}),
        ("validate", {"scanpy", "torch", "sklearn", "matplotlib"}),
        ("panel", {"scanpy", "torch", "sklearn"}),
        ("reference", {"scanpy", "torch", "sklearn", "matplotlib"}),
        ("report", {"numpy"}),
    ],
)
def test_a_step_imports_only_what_it_uses(step, unused):
    code = f"import sys, pellucid.steps.{step}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"snakemake", *unused}.isdisjoint(loaded)
