"""Run one step: `python -P _launch.py STEP FILES_JSON SETTINGS_JSON LOG`.

The package is loaded from beside this file, so a conda environment need not have it installed.
"""

import gc
import importlib.util
import json
import logging
import os
import sys
import traceback
from pathlib import Path


def main(name: str, files: str, settings: str, log: str) -> int:
    """Run the step with its output in the log. End the log with one `error:` line if it fails."""
    # Imports make no garbage worth collecting, and looking for it takes a fifth of their time.
    gc.disable()
    _load_package()
    from pellucid.errors import InputError, one_line
    from pellucid.sharing import share_cores

    share_cores()
    progress = _send_output_to(Path(log), name)
    paths = {
        key: [Path(item) for item in value] if isinstance(value, list) else Path(value)
        for key, value in json.loads(files).items()
    }
    try:
        # The first line of a step's source says what it does, and can be shown before it loads.
        with (Path(__file__).parent / "steps" / f"{name}.py").open(encoding="utf-8") as source:
            progress.info(source.readline().strip('".\n'))
        step = importlib.import_module(f"pellucid.steps.{name}")
        gc.freeze()
        gc.enable()
        step.run(**paths, **json.loads(settings)["settings"])
    except Exception as error:
        traceback.print_exc()
        cause = (
            f"the step {name} failed ({type(error).__name__}: {error}); see {Path(log).resolve()}"
        )
        print(
            "error:",
            one_line(str(error) if isinstance(error, InputError) else cause),
            file=sys.stderr,
        )
        return 1
    return 0


def _load_package() -> None:
    spec = importlib.util.spec_from_file_location(
        "pellucid", Path(__file__).with_name("__init__.py")
    )
    assert spec is not None and spec.loader is not None
    sys.modules["pellucid"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["pellucid"])


def _send_output_to(log: Path, name: str) -> logging.Logger:
    """Keep the terminal for the package's progress lines, and send all else to the log."""
    terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    with log.open("wb") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.stderr = sys.stdout = os.fdopen(sys.stderr.fileno(), "w", 1, "utf-8", "replace")
    logger = logging.getLogger("pellucid")
    logger.setLevel(logging.INFO)
    for stream in (terminal, sys.stderr):
        handler = logging.StreamHandler(stream)
        handler.setFormatter(logging.Formatter(f"%(asctime)s  {name:<13} %(message)s", "%H:%M:%S"))
        logger.addHandler(handler)
    return logger


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stderr.flush()
    # Every file is closed by now, and unloading torch would take another half second.
    os._exit(status)
