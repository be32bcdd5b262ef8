"""Imports run one way."""

import re

from pellucid.layout import PACKAGE

# A part may import those before it.
ORDER = (
    *("errors", "layout", "sharing", "storage", "common", "training"),
    *("preparation", "readers", "study", "evnet", "rfphate", "tsne", "pdd", "panel"),
    *("scoreboard", "placing", "figures", "report", "annotated", "tl", "pl"),
    *("steps", "workflow", "_launch", "explorer", "command", "cli", "__init__"),
)


def test_no_part_imports_a_later_one():
    upward = set()
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        imported = re.findall(r"(?m)^\s*from pellucid(?:\.| import )([a-z_]+)", path.read_text())
        later = set(ORDER[ORDER.index(part) + 1 :])
        upward |= {(part, name) for name in later.intersection(imported)}
    assert not upward
