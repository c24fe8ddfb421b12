"""The errors that a command reports in a line or two."""

from collections.abc import Iterable
from difflib import get_close_matches


class ImhoffError(Exception):
    """The job could not be done. A command exits with status 1."""


class InputError(ImhoffError, ValueError):
    """A file, a setting or an argument is at fault. A command exits with status 2."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return ` Did you mean 'x'?` for the choice that is nearest to a misspelt word, if one is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def printable(text: str) -> str:
    """Users' text must not be able to drive a terminal, or to end a line."""
    return "".join(c if c.isprintable() else " " for c in text)
