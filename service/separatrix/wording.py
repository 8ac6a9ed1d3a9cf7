"""Users' values as they appear in messages: short, and always valid text."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_KINDS = {
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


def quoted(value: object) -> str:
    """A value, cut short. Only a string gets quotes, so that 0 and '0' can be told apart."""
    text = value if isinstance(value, str) else json.dumps(value)
    short = text if len(text) <= 40 else text[:39] + "…"
    return repr(short) if isinstance(value, str) else short


def listed(values: Sequence[object], most: int = 30) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def kind_of(value: object) -> str:
    """The JSON type of a parsed value."""
    return _KINDS[type(value)]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    spellings = {name[:100].casefold(): name for name in known}
    nearest = get_close_matches(word[:100].casefold(), spellings, n=1)
    return f" Did you mean {quoted(spellings[nearest[0]])}?" if nearest else ""
