"""A confusion matrix as it is printed, with or without totals, as rows of `actual`, `predicted` and `n`."""

import csv
import re
import shlex
from collections.abc import Sequence
from typing import Any

from fourfold.errors import InputError, counted, listing, shown
from fourfold.job import Job
from fourfold.read.columns import position_names
from fourfold.read.files import File, in_utf8
from fourfold.read.source import Reading
from fourfold.read.totals import TOTAL_WORDS
from fourfold.spelling import label_key, spelled

Grid = list[list[str]]
COUNT = re.compile(r"\d+(\.0*)?|\d{1,3}(,\d{3})+")
MARGIN = re.compile(rf"(?:row |col(?:umn)? )?(?:{TOTAL_WORDS}|all):?", re.IGNORECASE)
MAX_CELLS = 25_000_000


def grid_of_file(file: File, reading: Reading) -> Grid:
    if file.size > 4 * MAX_CELLS or file.format not in ("CSV", "JSON", "Excel", "numpy"):
        raise InputError(f"--matrix reads a small text file, workbook or .npy file, and {file.place} is none.")
    if file.format == "Excel":
        from fourfold.read.workbook import sheet_rows

        return [cells for _, cells in sheet_rows(file, reading, is_truth=False)[0]]
    if file.format == "numpy":
        from fourfold.read.npy import loaded

        return grid_of_object(loaded(file))
    text = in_utf8(file, reading).path.read_text("utf-8-sig", errors="replace")
    if re.match(r"\s*(array\(|tensor\()?\[\s*\[", text):
        return [row.replace(",", " ").split() for row in re.findall(r"\[([^\[\]]*)\]", text)]
    lines = [line for line in text.splitlines() if line.strip()]
    separator = max(",;\t|", key=lambda mark: (sum(mark in line for line in lines), mark != ","))
    if 2 * sum(separator in line for line in lines) > len(lines):
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return [shlex.split(line.replace("'", r"\'")) if line.count('"') % 2 == 0 else line.split() for line in lines]


def grid_of_object(matrix: Any) -> Grid:
    """A frame names its classes in its columns, and in its index or its first column."""
    if hasattr(matrix, "index") and hasattr(matrix, "columns"):
        has_names = not all(dtype.kind in "iuf" for dtype in matrix.dtypes)
        rows = [["", *matrix.columns], *matrix.itertuples()]
        if has_names or type(matrix.index).__name__ == "RangeIndex":
            rows = [row[1:] for row in rows]
        if not has_names and type(matrix.columns).__name__ == "RangeIndex":
            rows = matrix.to_numpy()
    else:
        rows = [matrix.columns, *matrix.rows()] if hasattr(matrix, "columns") else matrix
    try:
        return [[spelled(cell) or "" for cell in row] for row in rows]
    except TypeError:
        raise InputError("with matrix, the source is a 2-D array, a list of rows or a frame.") from None


def matrix_columns(grid: Grid, job: Job, place: str) -> dict[str, list[str]]:
    row_names, column_names, counts = labelled(trimmed(grid), job, place)
    if MARGIN.fullmatch(column_names[-1]) and all(sum(row[:-1]) == row[-1] for row in counts):
        column_names, counts = column_names[:-1], [row[:-1] for row in counts]
    if MARGIN.fullmatch(row_names[-1]) and [sum(column) for column in zip(*counts[:-1], strict=True)] == counts[-1]:
        row_names, counts = row_names[:-1], counts[:-1]
    listed = {label_key(str(label)) for label in job.classes}
    for name in (row_names[-1], column_names[-1]):
        if MARGIN.fullmatch(name) and label_key(name) not in listed:
            raise InputError(
                f"the {shown(name)} of {place} is not the sum of its counts. Correct or delete it. "
                "If it is a class, list it in --classes."
            )
    cells = [
        (one, other, str(n))
        for one, row in zip(row_names, counts, strict=True)
        for other, n in zip(column_names, row, strict=True)
        if n
    ]
    sides = ("actual", "predicted") if job.matrix == "actual-rows" else ("predicted", "actual")
    return {name: [cell[at] for cell in cells] for at, name in enumerate([*sides, "n"])}


def trimmed(grid: Grid) -> Grid:
    """Without blank rows and columns, and without the rules of a Markdown table."""
    rows = [[cell.strip() for cell in row] for row in grid if not re.fullmatch(r"[-=:+\s]*", "".join(row))]
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    return [[row[at] for at in used if at < len(row)] for row in rows]


def labelled(grid: Grid, job: Job, place: str) -> tuple[list[str], list[str], list[list[int]]]:
    """The names of the rows and of the columns, and the counts. It reads from the bottom, as titles come first."""
    width = len(grid[-1]) if grid else 0
    body: Grid = []
    for row in reversed(grid):
        if len(row) != width or not row[0] or not all(map(COUNT.fullmatch, row[1:])) or width < 2:
            break
        body.insert(0, row)
    above = [[cell for cell in row if cell] for row in grid[: len(grid) - len(body)]]
    has_row_names = not all(COUNT.fullmatch(row[0]) for row in body)
    if not has_row_names and len(body) == width + 1 and not above:
        above, body = [body[0]], body[1:]  # Its classes are numbers, and stand only above it.
    if has_row_names and len(body) >= width and not any(len(row) >= width - 1 > 1 for row in above):
        above, body = [body[0]], body[1:]  # Its classes are numbers, beside a name in the corner.
    counts = [[int(cell.partition(".")[0].replace(",", "")) for cell in row[1:]] for row in body]
    names = [row[0] for row in body]
    keys = set(map(label_key, names))
    for header in reversed(above) if body else ():
        if len(header) >= width - 1 and keys & set(map(label_key, header[1 - width :])):
            if len(header) == width == len(body) and not has_row_names and len(keys & set(header)) < len(names):
                break  # What looked like the rows' names are counts.
            return names, header[1 - width :], counts
    if body and not has_row_names and len(body) == width:
        counts = [[int(name.partition(".")[0].replace(",", "")), *row] for name, row in zip(names, counts, strict=True)]
        if above and len(above[-1]) == width and len(set(above[-1])) == width:
            return above[-1], above[-1], counts
        if not any(COUNT.search("".join(row[1:])) for row in above):
            return unnamed(counts, job)
    if body and has_row_names and above and len(above[-1]) in (width - 1, width):
        return names, above[-1][1 - width :], counts
    last = listing(grid[-1 - len(body)] if len(body) < len(grid) else grid[-1] if grid else (), 8)
    raise InputError(
        f"{place} is no confusion matrix that can be read. It ends in {counted(len(body), 'row')} of counts, "
        f"near: {last}. "
        "Give whole numbers, not shares, and nothing below them: a square, or with the classes above and to the left."
    )


def unnamed(counts: list[list[int]], job: Job) -> tuple[list[str], list[str], list[list[int]]]:
    """A last row and column that are the sums of the others are totals, unless --classes has a name for them."""
    sums: Sequence[int] = [sum(column) for column in zip(*counts[:-1], strict=True)]
    has_totals = len(counts) > 2 and sums == counts[-1] and all(sum(row[:-1]) == row[-1] for row in counts)
    if has_totals and len(job.classes) != len(counts):
        counts = [row[:-1] for row in counts[:-1]]
    names = position_names(len(counts), job.classes)
    return names, names, counts
