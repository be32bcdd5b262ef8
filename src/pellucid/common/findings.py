"""What a stage has to tell the user."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    """Whole sentences: `notes` say what was done or assumed, `warnings` what needs a look."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def counted(number: int, noun: str) -> str:
    """Return, for example, "1 row" or "1,200 rows"."""
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{number:,} {noun if number == 1 else plural}"
