"""How values are spelled as labels, and which spellings count as the same."""

import json
import re
import unicodedata
from collections.abc import Sequence, Set
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any

from fourfold.sql_models import macros

WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
NUMPY_VALUE = re.compile(r"np\.(?:(True|False)_|(?:u?int|float)\d+\((.*)\)|str_\('?(.*?)'?\))")
QUOTES = {mark: mark for mark in "*_`\"'"} | {"\u201c": "\u201d", "\u2018": "\u2019"}  # with emphasis
WHOLE_TYPE = re.compile(r"\w*INT(EGER)?")
LARGEST_WHOLE_FLOAT = 1e18  # as in the SQL macro `spelled`


def is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | Set) or getattr(value, "ndim", 0) > 0


def spelled(value: Any) -> str | None:
    """By value, so that 1 and 1.0 are both `1`. A collection becomes a JSON list, and a missing value None."""
    if isinstance(value, Enum):
        return spelled(value.value)
    if isinstance(value, str):
        return str(value)
    if is_collection(value):
        return json.dumps([spelled(item) for item in value], ensure_ascii=False)
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value:
        return None
    if isinstance(value, bool) or type(value).__name__ == "bool":
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, date):
        return value.isoformat(" ") if isinstance(value, datetime) else value.isoformat()
    if isinstance(value, Decimal):
        return text.rstrip("0").rstrip(".") if "." in (text := format(value, "f")) else text
    if hasattr(value, "is_integer") and abs(value) < LARGEST_WHOLE_FLOAT and value.is_integer():
        return str(int(value))
    return str(value)


@cache
def blanks() -> str:
    return "".join(map(chr, macros.blanks()))


def label_text(value: object) -> str:
    """A label, trimmed and normalised, be it an option or a cell."""
    return unicodedata.normalize("NFC", (spelled(value) or "").strip(blanks()))


def label_texts(texts: Sequence[str], kind: str) -> Sequence[str]:
    """The labels for values of a DuckDB type that were cast to text. A missing one is empty."""
    if WHOLE_TYPE.fullmatch(kind):
        return texts
    if kind in ("FLOAT", "DOUBLE") or kind.startswith("DECIMAL"):
        number = Decimal if kind.startswith("DECIMAL") else float
        return [label_text(number(text)) for text in texts]
    trimmed = blanks()
    labels = [unicodedata.normalize("NFC", text.strip(trimmed)) for text in texts]
    joined = "".join(labels)
    return list(map(without_numpy, labels)) if "np." in joined or "e+0" in joined else labels


def without_numpy(label: str) -> str:
    """numpy prints a value with its type, as in np.int64(1), np.str_('a') and np.True_. It saves 1 with 18 zeros."""
    if re.fullmatch(r"-?\d\.\d{18}e\+0\d", label):
        return label_text(float(label))
    match = NUMPY_VALUE.fullmatch(label)
    return next(filter(None, match.groups()), "") if match else label


def label_key(label: str) -> str:
    """What near spellings of a label have in common: `Cat`, `**cat**` and `cat.`, or `1`, `1.0` and `true`."""
    key = label.lower() if label.isascii() else unicodedata.normalize("NFKC", label).casefold()
    if key.endswith("0") and (whole := WHOLE_NUMBER.fullmatch(key)):
        return whole[1]
    if not (key[:1].isalnum() and key[-1:].isalnum()):
        key = without_ornament(key)
    return "1" if key == "true" else "0" if key == "false" else key


def without_ornament(key: str) -> str:
    """Emphasis and quotes count only on both sides, as A* and f' are other things than A and f."""
    while True:
        if key.endswith((".", "!")) and (key.rstrip(".!")[-1:].isalpha() or key.rstrip(".!")[-1:] in QUOTES.values()):
            key = key[:-1]
        elif len(key) > 2 and QUOTES.get(key[0]) == key[-1] and any(map(str.isalnum, key)):
            key = key[1:-1]
        else:
            return key


def name_key(name: str) -> str:
    """What the column names `True Label`, ` true_label ` and `TRUE-LABEL` have in common."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())
