"""Publish the results."""

from pathlib import Path

from pellucid.storage.ownership import publish


def run(*, results: list[Path], receipt: Path) -> None:
    """Move finished results from `work/<run>/results` into the output folder."""
    results = [path for path in results if path.stat().st_size]
    built = receipt.with_name("results")
    publish(receipt.parents[2], {path.relative_to(built).as_posix(): path for path in results})
    receipt.write_text("".join(f"{path.relative_to(built)}\n" for path in results))
