"""The scripts and styles that a page carries inside itself, and a policy that allows no others."""

import hashlib
import zlib
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")


def joined(paths: Iterable[Path]) -> str:
    """Return files as one text."""
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def packed_plotly() -> str:
    """Return plotly's library, compressed, without importing its Python package."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    library = Path(spec.origin).parent / "package_data/plotly.min.js"
    return b64encode(zlib.compress(library.read_bytes(), 4)).decode()


def policy(script: str, connects: str = "'none'") -> str:
    """Return a policy under which only `script` runs, and nothing is fetched.

    Plotly's WebGL compiles its own code, and so needs eval.
    """
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; base-uri 'none'; "
        f"form-action 'none'; connect-src {connects}; script-src 'sha256-{digest}' 'unsafe-eval'"
    )
