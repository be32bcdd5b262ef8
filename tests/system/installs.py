"""Install from a wheel and from git into new environments, and run a real data set from each.

python tests/system/installs.py DATA LABEL PYTHON [PYTHON ...]

The git install takes the last commit. No package may need a compiler.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from proving import ROOT, finish, passed, start


def install_and_run(python, kind, requirement, data, label):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
        install = [folder / "venv/bin/pip", "install", "--quiet", "--no-compile", requirement]
        subprocess.run(install, check=True, env=os.environ | {"CC": "false", "CXX": "false"})
        run = ("run", data, "-o", "out", "--label", label, "--donor", "none")
        finish(start(*run, program=folder / "venv/bin/pellucid", cwd=folder))
        summary = json.loads((folder / "out/summary.json").read_text())
        assert (folder / "out/report.html").stat().st_size
        passed(f"{kind}: {summary['verdict']}, with {summary['versions']}")


if __name__ == "__main__":
    data, label, *pythons = sys.argv[1:]
    with tempfile.TemporaryDirectory() as built:
        build = [sys.executable, "-m", "build", "--outdir", built, ROOT]
        subprocess.run(build, check=True, capture_output=True)
        sources = {"wheel": next(Path(built).glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
        for python in pythons:
            for kind, requirement in sources.items():
                install_and_run(python, kind, requirement, Path(data).resolve(), label)
