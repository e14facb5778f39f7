"""Decide quickly whether DuckDB can read a CSV file as it is, with no tidy copy."""

import re
from codecs import BOM_UTF8

from fourfold.read.files import File
from fourfold.read.header import Header
from fourfold.read.totals import TOTAL_WORDS

BLOCK_BYTES = 1 << 18
END_BYTES = 2048
NOT_QUOTE_OR_NEWLINE = bytes(set(range(256)) - set(b'"\n'))


class PlainFiles:
    """Recognises files that have this first line and then only full rows of data, one to a line."""

    def __init__(self, first_line: bytes, header: Header, separator: str) -> None:
        self.first_line, self.header, self.separator = first_line.removeprefix(BOM_UTF8), header, separator
        self.line_end = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
        self.skeleton = separator.encode() * (len(header.names) - 1) + self.line_end
        self.content = bytes(set(range(256)) - set(b'"\r\n' + separator.encode()))
        between = re.escape(separator)
        name = "(?:" + "|".join(re.escape(name) for name in header.names[:30] if name) + ")"
        gap = f'[{between} \t"]'
        totals = rf"(?:{TOTAL_WORDS})(?:{gap}|[-+:.,%\d]|{TOTAL_WORDS})*+\r?\n"
        # After any empty cells: nothing, a remark, a totals row or a header.
        odd_row = rf"\n(?:\xef\xbb\xbf)?{gap}*+(?:\r?\n|# |{totals}|{name}{gap}++{name}(?:{gap}|\r?\n))"
        self.odd_row = re.compile(odd_row.encode(), re.IGNORECASE)

    def accepts(self, file: File, whole_up_to: int) -> bool:
        """Of a file over the size limit only the ends are examined, and its quotes; the scan refuses other faults."""
        with file.path.open("rb") as stream:
            if stream.readline(len(self.first_line) + 3).removeprefix(BOM_UTF8) != self.first_line:
                return False
            if file.size <= max(whole_up_to, 4 * END_BYTES):
                return self.regular(stream.read())
            if not self.regular(stream.read(END_BYTES) + stream.readline()):
                return False
            while block := stream.read(BLOCK_BYTES):
                rest = stream.readline()
                if (b'"' in block or b'"' in rest) and has_open_quote(block + rest):
                    return False
            stream.seek(file.size - END_BYTES)
            stream.readline()
            return self.regular(stream.read())

    def regular(self, lines: bytes) -> bool:
        trimmed = lines.rstrip(b"\r\n")
        if lines[len(trimmed) :].replace(self.line_end, b""):
            return False
        lines = trimmed and trimmed + self.line_end
        skeleton = lines.translate(None, self.content)
        if b'"' in skeleton:
            if b'  "' in lines:  # DuckDB allows one space before an opening quote
                return False
            skeleton = re.sub(rb'"[^"\r\n]*"', b"", skeleton.replace(b'""', b""))
        rows = len(skeleton) // len(self.skeleton)
        return skeleton == self.skeleton * rows and not self.odd_row.search(b"\n" + lines)


def has_open_quote(lines: bytes) -> bool:
    quotes = lines.translate(None, NOT_QUOTE_OR_NEWLINE)
    first_line = quotes[: quotes.find(b"\n") + 1]
    if first_line and quotes == first_line * (len(quotes) // len(first_line)):  # as when every text is quoted
        quotes = first_line
    return b'"' in quotes.replace(b'""', b"")
