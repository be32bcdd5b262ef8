"""The explorer's folder: the results in it, uploads, and new runs. Nothing outside it is served."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock
from typing import IO, Any

from pellucid.errors import InputError
from pellucid.explorer.job import Job
from pellucid.readers.dispatch import read
from pellucid.workflow.settings import demo_settings, read_config, resolve

# The settings that the page may change. None of them names a file.
SETTINGS = (
    *("label", "donor", "batch", "cell_type", "seed", "skip", "regions.k", "panel.size"),
    *("evnet.n_components", "evnet.n_features", "evnet.effort", "evnet.n_neighbors", "evnet.nu"),
)
MAX_NAME_BYTES = 200


class Workspace:
    """A `folder` of results. What the explorer writes goes under `own`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.own = folder, folder / "explorer"
        self.uploads: dict[str, Path] = {}
        self.saved: dict[str, Path] = {}
        self.job: Job | None = None
        self._lock = Lock()

    def results(self) -> list[str]:
        """Return the folders of finished runs, relative to this one, which is "."."""
        found = (
            path
            for depth in range(3)
            for path in self.folder.glob("*/" * depth + "model/manifest.json")
        )
        names = (
            path.parents[1].relative_to(self.folder).as_posix()
            for path in sorted(found, key=lambda p: (len(p.parts), p))
        )
        return [name for name in names if self._is_inside(self.folder / name / "result.h5ad")]

    def file(self, result: str, name: str) -> Path:
        """Return one of a result's files."""
        if result not in self.results() or not self._is_inside(path := self.folder / result / name):
            raise InputError(f"the result {result!r} has no {name}, or is not in this folder")
        return path

    def files(self, result: str) -> list[Path]:
        """Return what a run published."""
        paths = [
            self.file(result, name)
            for name in ("result.h5ad", "report.html", "summary.json", "config.yaml")
        ]
        parts = (
            path
            for name in ("tables", "figures", "model")
            for path in paths[0].parent.glob(f"{name}/*")
        )
        return [*paths, *sorted(filter(self._is_inside, parts))]

    def new_folder(self, kind: str) -> Path:
        """Make a folder that only this user can read."""
        try:
            self.own.mkdir(parents=True, exist_ok=True)
            return Path(mkdtemp(prefix=time.strftime(f"{kind}-%Y%m%d-%H%M%S-"), dir=self.own))
        except OSError as error:
            raise InputError(f"cannot write to {self.own}: {error.strerror}") from error

    def upload(self, name: str, content: IO[bytes], *, is_sheet: bool) -> dict[str, Any]:
        """Store a file that can be read, and return its key and its annotations' names."""
        name = name.replace("\\", "/").rpartition("/")[2]
        if not name.strip(". ") or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
            raise InputError("the file's name cannot be used; rename it")
        path = self.new_folder("upload") / name
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file, 2**20)
            # A sheet makes sense only beside its data, so the run checks it.
            columns = [] if is_sheet else list(read(path, matrix="auto").obs.columns)
        except BaseException as error:
            shutil.rmtree(path.parent)
            if isinstance(error, InputError):
                raise InputError(str(error).replace(str(path), name)) from error
            raise
        self.uploads[path.parent.name] = path
        return {"key": path.parent.name, "columns": columns}

    def settings(self, result: str) -> dict[str, Any]:
        """Return a result's values of the settings that the page may change."""
        config = resolve(read_config(self.file(result, "config.yaml")))
        paths = (name.rpartition(".") for name in SETTINGS)
        return {"".join(path): (config[path[0]] if path[0] else config)[path[2]] for path in paths}

    def start(self, source: Mapping[str, str], changes: Mapping[str, Any]) -> None:
        """Run the demo, an upload or a result's own input, into a new folder."""
        config = self._base(source)
        for name, value in changes.items():
            if name not in SETTINGS:
                raise InputError(f"the explorer cannot change the setting {name!r}")
            section, _, key = name.rpartition(".")
            (config.setdefault(section, {}) if section else config)[key] = value
        config = resolve(config)
        with self._lock:
            if self.job and self.job.state == "running":
                raise InputError("a run is under way; wait for it, or cancel it")
            out = self.new_folder("run")
            (out / "asked.json").write_text(json.dumps(config))
            self.job = Job(out / "asked.json", out)

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def _base(self, source: Mapping[str, str]) -> dict[str, Any]:
        if "result" in source:
            # The new run is of the input as it is now.
            return read_config(self.file(source["result"], "config.yaml")) | {"checksums": {}}
        if "demo" in source:
            return demo_settings()
        keys = {name: source[name] for name in ("input", "samples") if source.get(name)}
        if "input" not in keys or not set(keys.values()) <= set(self.uploads):
            raise InputError("upload a data file first")
        return {name: str(self.uploads[key]) for name, key in keys.items()}

    def _is_inside(self, path: Path) -> bool:
        return path.is_file() and path.resolve().is_relative_to(self.folder)
