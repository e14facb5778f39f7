"""Values as text that stays text: on a terminal, in Markdown and in a spreadsheet."""

import re
from datetime import datetime
from math import isfinite

from fourfold.periods import spelled

# Escape codes, line breaks and the marks that reverse the direction of text.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MARKDOWN = re.compile(r"([\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w))")
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = r"^[\s]*[=+\-@＝＋－＠]|^[\t\r]"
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
