"""Values as text that stays text: on a terminal, in Markdown and in a spreadsheet."""

import re
from datetime import datetime
from math import isfinite

from fourfold.periods import spelled

# Escape codes, line breaks and the marks that change the direction of text.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MARKDOWN = re.compile(r"([\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w))")
# Spelled out, because \s means less to DuckDB, which writes the export, than to Python.
BLANK = r"\x00-\x20\x85\xa0" + "\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = rf"^[{BLANK}]*[=+\-@＝＋－＠]|^[\t\r]"
# What some reader takes for the end of a cell or a row. Before Python 3.13, the csv module misses even \r.
SEPARATOR = re.compile('[,;"\x00-\x1f\x85\u2028\u2029]')
NUMBER = r"^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
COUNTS = frozenset(["tp", "fp", "fn", "tn", "support", "weight", "flagged", "cost"])
EXACT = frozenset(["threshold"])
NAMES = frozenset(["run_id"])
UNDEFINED = "-"


def harmless(text: str) -> str:
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def in_markdown(text: str) -> str:
    return MARKDOWN.sub(r"\\\1", text)


def in_spreadsheet(value: object) -> object:
    is_formula = isinstance(value, str) and re.search(FORMULA, value) and not re.fullmatch(NUMBER, value)
    return f"'{value}" if is_formula else value


def in_csv(value: object, on_terminal: bool) -> str:
    text = "" if value is None else str(in_spreadsheet(value))
    if on_terminal:
        text = harmless(text)
    return '"' + text.replace('"', '""') + '"' if SEPARATOR.search(text) else text


def escaped_json(text: str) -> str:
    """JSON on one line has control characters only inside its strings, where an escape means the same."""
    return CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def readable(value: object, column: str = "", digits: int = 3) -> str:
    if value is None:
        return UNDEFINED
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if column in NAMES else f"{value:,}"
    if isinstance(value, float) and isfinite(value) and column not in EXACT:
        if column in COUNTS and (value >= 1 or not value):
            return f"{value:,.2f}".removesuffix(".00")
        return f"{value:.1e}" if 0 < abs(value) < 10**-digits / 2 else f"{value:,.{digits}f}"
    if isinstance(value, datetime) and not value.tzinfo:
        return spelled(value) if column in ("period", "since", "until") else str(value.replace(microsecond=0))
    return harmless(str(value))
