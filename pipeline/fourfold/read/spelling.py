"""Python values as text, for columns whose cells are not all of one type."""

import json
from collections.abc import Set
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any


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
        return format(value.normalize(), "f")
    return "0" if value == 0 else str(value).removesuffix(".0")
