"""Fill the report's template. Everything that it shows is inside the one file."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

SHRINK = 2.7


def render(summary: Mapping[str, Any], images: Mapping[str, bytes], settings: str) -> str:
    """Return a run's page. `images` holds PNG files by their figure's name."""
    return _filled("page.html", images, run=summary, settings=settings)


def render_applied(summary: Mapping[str, Any], images: Mapping[str, bytes]) -> str:
    """Return the page of `pellucid apply`."""
    return _filled("applied.html", images, run=summary)


def _filled(template: str, images: Mapping[str, bytes], **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    # A PNG's width stands at byte 16. One scale for all figures gives their text one size.
    encoded = {
        name: {"data": b64encode(image).decode(), "width": int.from_bytes(image[16:20]) // SHRINK}
        for name, image in images.items()
    }
    return environment.get_template(template).render(images=encoded, **values)
