"""DuckDB's errors while scanning a source, in the user's terms."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import duckdb

from fourfold.engine import literal
from fourfold.errors import REFUSAL, InputError
from fourfold.redaction import redacted

RAGGED = "Fix the row, and put double quotes around any cell that holds the separator."
QUOTES = "a quote is never closed, or text follows a closing quote. Close it, or double it inside a quoted cell."
JSON_SHAPE = "Give one object a line, or one array of objects; in pandas, to_json(orient='records')."
TOO_LONG = "a row is too long. Look for an unclosed quote, or drop the long column."
DAMAGED = "It may be truncated or corrupt; write it again."

CAUSES = {
    r"Expected Number of Columns: (\d+) Found: (\d+)": r"the row does not have the header's \1 cells. " + RAGGED,
    r"unterminated quote": QUOTES,
    r"(?i)invalid (unicode|utf-8)": "the text is not UTF-8. Name its encoding with --encoding.",
    r"state machine reached an invalid state": "line ends are mixed or a quote is stray. Use one kind of line end.",
    r"Maximum line size|maximum_object_size": TOO_LONG,
    r"Malformed JSON.*?: ([^:]*?)\.(?:\s|$)": r"the JSON is malformed (\1). " + JSON_SHAPE,
    r"duplicate key (\".*?\")": r"a record has the key \1 twice. Remove one.",
}
NOT_THE_SOURCE = (duckdb.OutOfMemoryException, duckdb.BinderException, duckdb.ParserException)
DECODING = re.compile(r"parquet|thrift|TProtocol|snappy|zstd|gzip|decompress|corrupt|Out of buffer", re.I)


def refusal(message_sql: str) -> str:
    """SQL that stops the scan with this message."""
    return f"error({literal(REFUSAL)} || {message_sql})"


def own_refusal(error: duckdb.Error) -> InputError | None:
    _, mark, message = str(error).partition("\n\nLINE ")[0].partition(REFUSAL)
    return InputError(message.removesuffix(".") + ".") if mark else None


def first_line(error: BaseException | str) -> str:
    line = redacted(str(error).strip().partition("\n")[0][:2000])
    return re.sub(r"^[\w ]*Error: ", "", line)[:300].rstrip(".: ")


def unreadable(place: str, error: BaseException | str, advice: str = "") -> InputError:
    return InputError(f"{place} cannot be read: {first_line(error)}. {advice}".rstrip())


def line_in(message: str) -> str:
    if csv_line := re.search(r"on Line: (\d+)", message):
        return f", line {csv_line[1]}"
    json_line = re.search(r"in line (\d+)", message)  # DuckDB counts one too many
    return f", near line {max(1, int(json_line[1]) - 1)}" if json_line else ""


def explained(
    error: duckdb.Error, places: Mapping[str, str], description: str, *, filtered: bool = False
) -> InputError | None:
    """`places` maps each path that DuckDB opens to the user's name for it."""
    text = str(error).partition("\n\nLINE ")[0]  # without the excerpt of SQL
    if refused := own_refusal(error):
        return refused
    if isinstance(error, NOT_THE_SOURCE):
        return None
    if path := max((path for path in places if path in text), key=len, default=None):
        text = text.replace(path, places[path])
        place = places[path] + line_in(text)
        for symptom, cause in CAUSES.items():
            if match := re.search(symptom, text):
                return InputError(f"{place}: {match.expand(cause)}")
        return unreadable(place, text, DAMAGED)
    if filtered and isinstance(error, duckdb.DataError):
        return InputError(f"--where failed on a row of {description}: {first_line(error)}. try_cast skips such values.")
    if not places and (stream := re.search(r"stream registered as '.*?' failed: (.*)", text)):
        return InputError(f"{description} cannot be read: {stream[1]}.")
    # A corrupt page of parquet raises a bare Error that names no file.
    if places and (type(error) is duckdb.Error or DECODING.search(first_line(error))):
        return unreadable(description, error, DAMAGED)
    return None


@contextmanager
def explaining(places: Mapping[str, str], description: str) -> Iterator[None]:
    """Around a query that does nothing but open a source."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException | duckdb.InterruptException):
            raise
        raise explained(error, places, description) or unreadable(description, error) from error
