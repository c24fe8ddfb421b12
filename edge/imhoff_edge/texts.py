"""Users' names and units: comparing them, and writing them so that they stay text."""

import json
import re
import unicodedata


def printable(text: str) -> str:
    """Users' text must not be able to drive a terminal, or to end a line."""
    return "".join(c if c.isprintable() else " " for c in text)


def as_cell(text: str) -> str:
    """A spreadsheet must not take it for a formula, even one that parts cells at semicolons."""
    parts = printable(text).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in parts)


def as_toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def folded(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unit_key(unit: str) -> str:
    """The form in which two spellings of one unit are equal."""
    return re.sub(r"[ ^.°]|^deg", "", folded(unit).replace("μ", "u").replace("º", ""))


def units_differ(one: str, other: str) -> bool:
    """A unit that is not given differs from none."""
    return bool(one and other) and unit_key(one) != unit_key(other)
