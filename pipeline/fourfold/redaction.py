"""Keep secrets out of messages. Every error and note passes through `redacted`."""

import re

MASK = "***"
SECRET_NAME = r"pass(?:word|wd|phrase|code)|pwd|token|secret|(?:api|access|account|private)_?key|signature|credential"
QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|\{[^}\n]*\}"""
# A mistyped address cannot be parsed, so these go by its look. The first group is kept, and the rest is the secret.
SHAPES = (
    re.compile(r"(:/+[^\s:/]{0,200}:)(?!password@|\d+[/?,\s][^@]*\s)(?:\S{1,999}|[^\n@]{1,200})(?=@)"),  # ://me:it@
    re.compile(r"(?<![\w.:/-])([\w.-]{1,200}:)(?!/)\S{1,999}(?=@[\w\[/])"),  # me:it@host
    re.compile(rf"((?:{SECRET_NAME})\w{{0,20}} ?= ?)(?:{QUOTED}|\S+)", re.IGNORECASE),  # password=it
)
# From this length on, text is no ordinary word or part of one.
DISTINCTIVE = 10
SHORTEST_TOKEN = 4

stand_ins: dict[str, str] = {}  # by secret


def remember(secret: str, stand_in: str = MASK) -> None:
    if secret:
        stand_ins[secret] = stand_in


def remember_in_pieces(secret: str, stand_in: str) -> None:
    """For a secret in SQL: a parser's message quotes single tokens, and cuts a long line anywhere."""
    tokens = re.findall(rf"\w{{{SHORTEST_TOKEN},}}", secret)
    sizes = range(DISTINCTIVE, min(len(secret), 200))
    for piece in [secret, *tokens, *(secret[:size] for size in sizes), *(secret[-size:] for size in sizes)]:
        remember(piece, stand_in)


def holds_password(text: str) -> bool:
    return any(shape.search(text) for shape in SHAPES)


def redacted(text: str) -> str:
    present = sorted((secret for secret in list(stand_ins) if secret in text), key=len, reverse=True)
    patterns = [re.escape(one) if len(one) >= DISTINCTIVE else rf"(?<!\w){re.escape(one)}(?!\w)" for one in present]
    if patterns:
        text = re.sub("|".join(patterns), lambda found: stand_ins[found[0]], text)
    for shape in SHAPES:
        text = shape.sub(rf"\1{MASK}", text)
    return text
