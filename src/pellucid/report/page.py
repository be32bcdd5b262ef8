"""Fill the pages' templates. Everything that a page shows is inside the one file."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pellucid.report.assets import STATIC, joined, packed_plotly, policy

SHRINK = 2.7
SCRIPTS = ("dom.js", "maps.js", "tables.js", "report.js")


def render(
    summary: Mapping[str, Any], images: Mapping[str, bytes], settings: str, scene: Mapping[str, Any]
) -> str:
    """Return a run's page. `images` holds PNG files by their figure's name."""
    return filled(
        "page.html",
        joined(STATIC / name for name in SCRIPTS),
        images=_encoded(images),
        run=summary,
        settings=settings,
        config=yaml.safe_load(settings),
        scene=scene,
    )


def render_applied(summary: Mapping[str, Any], images: Mapping[str, bytes]) -> str:
    """Return the page of `pellucid apply`."""
    return filled("applied.html", "", images=_encoded(images), run=summary)


def filled(
    template: str,
    script: str,
    *,
    folder: Path | None = None,
    connects: str = "'none'",
    **values: Any,
) -> str:
    """Fill a template of the report's, or of `folder`. Only `script` may run in it."""
    environment = Environment(
        loader=FileSystemLoader([STATIC.parent, *filter(None, [folder])]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    own = {"script": script, "policy": policy(script, connects), "plotly": packed_plotly}
    return environment.get_template(template).render(
        style=joined([STATIC / "style.css"]), **own, **values
    )


def _encoded(images: Mapping[str, bytes]) -> dict[str, dict[str, Any]]:
    # A PNG's width stands at byte 16. One scale for all figures gives their text one size.
    return {
        name: {"data": b64encode(image).decode(), "width": int.from_bytes(image[16:20]) // SHRINK}
        for name, image in images.items()
    }
