"""The one exception that reaches users as a line of text, and help in wording it."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's data or settings. The message names the cause and the fix."""


def is_out_of_space(error: object) -> bool:
    """Tell whether an error or a log speaks of a full disk. HDF5 gives the cause only as text."""
    return any(
        os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    )


def out_of_space(folder: object) -> str:
    """Return the message for a full disk."""
    return f"there is no space left for {folder}; free some, and the same command resumes the run"


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(text if len(text) <= 80 else text[:60] + "...") for text in map(str, names)]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggestion(wrong: object, choices: Iterable[object]) -> str:
    """Offer the nearest of the choices or, if none is near, a list of them."""
    by_key = {str(choice).casefold(): str(choice) for choice in choices}
    typed = str(wrong).casefold()
    # Swapped letters are the commonest slip, but count as two to difflib.
    swapped = [key for key in by_key if sorted(key) == sorted(typed) and len(key) > 3]
    if nearest := get_close_matches(typed, swapped) or get_close_matches(typed, by_key):
        return f"did you mean {by_key[nearest[0]]!r}?"
    return f"choose from {listing(by_key.values())}" if by_key else "there are none to choose from"


def one_line(text: str) -> str:
    """Return text that may hold a user's names as one line with no terminal control codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
