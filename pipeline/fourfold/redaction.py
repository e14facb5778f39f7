"""Keep secrets out of messages. Every error and note passes through `redacted`."""

import re

MASK = "***"
SECRET_NAME = r"pas+(?:wo?r?d|phrase|code)|pwd|token|secret|(?:api|access|account|private)_?key|signature|credentials?"
QUOTED = r"""'(?:[^'\\\n]|\\.){0,999}'|"[^"\n]{0,999}"|\{[^}\n]{0,999}\}"""
# A mistyped address cannot be parsed, so these go by its look. The first group is kept, and the rest is the secret.
AFTER_A_KEY = re.compile(rf"""(?i)((?:{SECRET_NAME})(?:\s{{0,9}}=\s{{0,9}}|["']: ?))(?:{QUOTED}|\S+)""")  # password=it
SHAPES = (
    re.compile(r"(:/+[^\s:/]{0,99}:)(?!password@|\d+[/?,:\s])(?:\S{1,999}|[^\n@]{1,200})(?=@)"),  # ://me:it@
    re.compile(r"(://[^\s:/@\[]{1,99}:)(?!password@|\d+\b|\*\*\*)[^\s/@]+"),  # ://me:it, where no port could be
    re.compile(r"(?<![\w.:-])([\w.-]{1,99}:)(?!/|password@)\S{1,999}(?=@[\w\[/])"),  # me:it@host
    AFTER_A_KEY,
)
ADDRESS = re.compile(r"://|:[^\s:].{0,999}@[\w.:-]*/")
# From this length on, text is no part of an ordinary word.
DISTINCTIVE = 10
SHORTEST = 4  # Anything shorter would be found in every other message.

stand_ins: dict[str, str] = {}  # by secret


def remember(secret: str, stand_in: str = MASK) -> None:
    if secret:
        stand_ins[secret] = stand_ins[secret.lower()] = stand_in  # Names in SQL and in rules come back in lower case.


def remember_variable(value: str, name: str, in_sql: bool) -> None:
    """A parser's message quotes single tokens, and cuts a long line anywhere. Of whole clauses, the text is secret."""
    pieces = [value]
    if in_sql and " " in value:
        pieces += re.findall(r"'([^']*)'", value)
    elif in_sql:
        pieces += re.findall(r"\w+", value)
        for size in range(DISTINCTIVE, min(len(value), 200)):
            pieces += [value[:size], value[-size:]]
    for piece in pieces:
        if len(piece) >= SHORTEST:
            remember(piece, name)


def is_address(text: str) -> bool:
    return bool(ADDRESS.search(text) or AFTER_A_KEY.search(text))


def redacted(text: str) -> str:
    present = sorted((secret for secret in list(stand_ins) if secret in text), key=len, reverse=True)
    if present:
        text = re.sub("|".join(map(pattern_of, present)), lambda found: stand_ins[found[0]], text)
    for shape in SHAPES if ":" in text or "=" in text else ():
        text = shape.sub(rf"\1{MASK}", text)
    return text


def pattern_of(secret: str) -> str:
    return re.escape(secret) if len(secret) >= DISTINCTIVE else rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
