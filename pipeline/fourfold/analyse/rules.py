"""Parse rules such as `low(recall[fraud]) >= previous - 0.01`."""

import re
from dataclasses import dataclass
from math import isfinite

from fourfold.declarations import own_name
from fourfold.errors import InputError, shown

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?%?"
NAME = r"\w[\w'-]*(?:[ ][\w'-]+){0,3}"  # up to four words, as in `type II error rate`
RULE = re.compile(
    rf"""\s* (?:(?P<bound>low|high)\s*\(\s*)? (?P<metric>{NAME}) \s* (?:\[(?P<label>.+)\]\s*)? (?(bound)\)\s*)
    (?P<sign>>=|<=|>|<|≥|≤) \s*
    (?: (?P<reference>previous|baseline) (?:\s*(?P<offset>[-+]\s*{NUMBER}))? | (?P<limit>[-+]?{NUMBER}) ) \s*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
# Sums of doubles differ in their last digits, which must not decide a rule.
TOLERANCE = 1e-12


@dataclass(frozen=True)
class Rule:
    text: str
    metric: str
    label: str | None  # the class in brackets
    every_class: bool
    bound: str | None  # `low` or `high`
    sign: str
    reference: str | None  # `previous` or `baseline`
    number: float  # the limit, or what is added to the reference's value

    def edge(self, limit: float) -> float:
        """The limit, moved by the tolerance so that a value equal to it meets >= and <= but not > or <."""
        margin = TOLERANCE * max(1.0, abs(limit))
        return limit + (margin if self.sign in (">", "<=") else -margin)

    def holds(self, value: float, limit: float) -> bool:
        return value > self.edge(limit) if self.sign.startswith(">") else value < self.edge(limit)


def parse_rule(text: str, flag: str = "--require") -> Rule:
    match = RULE.fullmatch(text) if len(text) < 20_000 else None
    digits = re.sub(r"\s", "", match["limit"] or match["offset"] or "0") if match else "nan"
    number = float(digits.removesuffix("%")) / (100 if digits.endswith("%") else 1)
    if not match or not isfinite(number):
        raise InputError(
            f"{flag} {shown(text)} is not a rule. Rules look like 'macro_f1 >= 0.8', 'recall[fraud] >= 0.9', "
            "'low(recall[*]) >= 0.5' or 'accuracy >= previous - 0.01'. Quote them, or the shell takes the > for itself."
        )
    label = match["label"] and match["label"].strip()
    is_quoted = label and len(label) > 1 and label[0] == label[-1] and label[0] in "'\""
    return Rule(
        text=text.strip(),
        metric=own_name(match["metric"]),
        label=label[1:-1] if is_quoted else label,
        every_class=label == "*",
        bound=match["bound"] and match["bound"].lower(),
        sign={"≥": ">=", "≤": "<="}.get(match["sign"], match["sign"]),
        reference=match["reference"] and match["reference"].lower(),
        number=number,
    )
