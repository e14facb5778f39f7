"""CSV and its relatives. DuckDB is told the dialect, because its sniffer can drop rows in silence."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from duckdb.sqltypes import VARCHAR

from fourfold.engine import literal
from fourfold.errors import InputError
from fourfold.read.failures import QUOTES, TOO_LONG, refusal
from fourfold.read.files import File, in_utf8, wrong_encoding
from fourfold.read.header import SEARCHED_ROWS, Clues, Header, Row, checked_header, find_header
from fourfold.read.paths import path_list
from fourfold.read.plain import PlainFiles
from fourfold.read.source import Reading
from fourfold.read.tables import Table, fields_of, numbered
from fourfold.read.tidy import is_units_row, tidy_copy

SEPARATORS = ",;\t|"
LONGEST_ROW = 2_000_000  # DuckDB's own limit
EXAMINED_BYTES = 4_000_000  # shared among a source's files


def csv_tables(files: Sequence[File], reading: Reading) -> list[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    clues, share = Clues(reading.job), EXAMINED_BYTES // len(files)
    plain: dict[PlainFiles, list[File]] = defaultdict(list)
    tidied: dict[object, tuple[Header, list[File]]] = {}
    for file in (in_utf8(file, reading) for file in files):
        if known := next((kind for kind in plain if kind.accepts(file, share)), None):
            plain[known].append(file)
            continue
        separator, header, head = layout_of(file, clues, reading)
        with file.path.open("rb") as stream:
            first_line = stream.readline(LONGEST_ROW)
        starts_plainly = header.line == 1 and is_one_row(first_line) and not is_units_row(header, head)
        if starts_plainly and (kind := PlainFiles(first_line, header, separator)).accepts(file, share):
            plain[kind].append(file)
        else:
            copy = tidy_copy(file, header, head, all_rows(file, separator, header, reading), reading)
            tidied.setdefault((*header.names, header.is_distinct), (header, []))[1].append(copy)
    return [csv_table(alike, kind.header, kind.separator, reading) for kind, alike in plain.items()] + [
        csv_table(alike, header, ",", reading) for header, alike in tidied.values()
    ]


def is_one_row(line: bytes) -> bool:
    return line.endswith(b"\n") and b"\r" not in line[:-2] and line.count(b'"') % 2 == 0 and b' "' not in line


def layout_of(file: File, clues: Clues, reading: Reading) -> tuple[str, Header, list[Row]]:
    """The separator under which some row looks most like a header, that header, and the first rows."""
    with file.path.open(encoding="utf-8-sig", errors="replace", newline="") as text:
        lines = list(islice(iter(partial(text.readline, LONGEST_ROW // 2), ""), SEARCHED_ROWS))
    stated = re.fullmatch(r'"?sep=([^\w"\r\n])"?[,;\s]*', lines[0], re.IGNORECASE) if lines else None
    start = "".join(lines)
    layouts = []
    present = [separator for separator in SEPARATORS if separator in start]
    for separator in stated[1] if stated else present or ",":
        try:
            head = list(numbered_rows(lines, separator, strict=False))
        except csv.Error as error:
            raise InputError(f"{file.place}: {cause_of(error)}") from error
        layouts.append((separator, find_header(head, clues), head))
    separator, header, head = max(layouts, key=lambda layout: layout[1].rank if layout[1] else (1, 0))
    if header and not header.score and "\0" in start:
        raise wrong_encoding(file, "CSV")
    if header and "\n" in "".join(header.names) and len(head) == header.index + 1:
        raise InputError(f"{file.place}, line {header.line}: {QUOTES}")
    return separator, checked_header(header, head, file.place, reading.notes), head


def numbered_rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[Row]:
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|[\r\n]|$)')
    lines = (padded_quote.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def all_rows(file: File, separator: str, header: Header, reading: Reading) -> Iterator[Row]:
    """The rows below the header, with their quotes checked."""
    merged: list[int] = []
    cells: list[str] = []
    texts, line = 0, header.line - 1
    try:
        with file.path.open(encoding="utf-8-sig", newline="") as text:
            # A title may quote as it likes, so parsing starts at the header.
            rows = numbered_rows(islice(text, header.line - 1, None), separator, strict=True)
            for offset, cells in rows:
                line = header.line - 1 + offset
                if "\n" in (joined := "".join(cells)) or "\r" in joined:
                    if holds_rows(cells, separator):
                        merged.append(line)
                    else:
                        texts += 1
                if offset > 1:
                    yield line, cells
    except csv.Error as error:
        line += 1 + sum(cell.count("\n") for cell in cells)
        raise InputError(f"{file.place}, line {line}: {cause_of(error)}") from error
    except UnicodeError as error:
        raise wrong_encoding(file, "UTF-8") from error
    # Among many cells of several lines, a few have a row's number of separators by chance.
    if merged:
        problem = f"{file.place}, line {merged[0]}: a quoted cell spans lines that look like rows."
        if len(merged) > texts:
            raise InputError(f"{problem} Remove the stray quotes, or save the table as parquet or JSON Lines.")
        reading.notes.append(f"{problem} It was read as one cell.")


def cause_of(error: csv.Error) -> str:
    return TOO_LONG if "field limit" in str(error) else QUOTES


def holds_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether a cell is what two stray quotes make of the rows between them."""
    for position, cell in enumerate(cells):
        first, *rest = re.split(r"[\r\n]+", cell)
        expected = [len(cells) - 1 - position, *[len(cells) - 1] * (len(rest) - 1), position]
        if rest and [line.count(separator) for line in (first, *rest)] == expected:
            return True
    return False


def csv_table(files: Sequence[File], header: Header, separator: str, reading: Reading) -> Table:
    paths, every = [file.opened for file in files], numbered(len(header.names))
    columns = ", ".join(f"{column}: 'varchar'" for column in every)
    rows = (
        f"read_csv({path_list(paths)}, columns = {{{columns}}}, delim = {literal(separator)}, header = true, "
        "auto_detect = false, quote = '\"', escape = '\"', comment = '', strict_mode = true, "
        "compression = 'none', hive_partitioning = false)"
    )

    def scan(positions: list[int]) -> str:
        """Leaves out what the unexamined middle of a large file may hold."""
        conditions = [not_a_header(header, positions, files[0].place)]
        if reading.job.multilabel and not header.only_labels:
            conditions.append(f"coalesce({', '.join(every)}) is not null")
        return f"{rows} where {' and '.join(conditions)}"

    fields = fields_of(header.columns, [VARCHAR] * len(header.names), files[0].place)
    return Table([file.place for file in files], fields, scan, paths, empty_is_null=True)


def not_a_header(header: Header, positions: list[int], place: str) -> str:
    """Three cells tell a repeated header from a row. The very first may start with a byte-order mark."""
    named = sorted([at for at in dict.fromkeys([*positions, *range(header.width)]) if header.names[at]][:3])
    if len(named) < 2 or not header.is_distinct:
        return "true"
    names = {at: literal(header.names[at]) for at in named}
    cells = {at: f"ltrim(c{at}, chr(65279))" if at == 0 else f"c{at}" for at in named}
    among_names = [f"{cells[at]} in ({', '.join(names.values())})" for at in reversed(named)]
    in_place = " and ".join(f"{cells[at]} = {names[at]}" for at in named)
    moved = refusal(literal(f"{place}: the header comes again in another order. Split the file there."))
    is_repeat = f"case when {in_place} then true when {' and '.join(among_names)} then {moved} else false end"
    return f"case when {among_names[0]} then not {is_repeat} else true end"
