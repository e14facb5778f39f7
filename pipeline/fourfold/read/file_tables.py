"""From files to tables, wherever the files came from."""

from fourfold.engine import literal
from fourfold.errors import InputError, counted, listing
from fourfold.read.delimited import csv_tables
from fourfold.read.files import File
from fourfold.read.frames import arrow_file_tables
from fourfold.read.json_records import json_tables
from fourfold.read.parquet import parquet_tables
from fourfold.read.paths import partitions
from fourfold.read.source import Reading
from fourfold.read.tables import Field, Table
from fourfold.spelling import name_key

READERS = {"CSV": csv_tables, "JSON": json_tables, "parquet": parquet_tables, "Arrow": arrow_file_tables}


def file_tables(files: list[File], reading: Reading, is_truth: bool) -> list[Table]:
    files = of_one_format(files, reading.notes)
    if files[0].format == "Excel":
        from fourfold.read.workbook import workbook_table  # loads a library that no other format needs

        tables = [workbook_table(file, reading, is_truth) for file in files]
    elif files[0].format == "numpy":
        from fourfold.read.npy import npy_table

        tables = [npy_table(file, reading) for file in files]
    else:
        tables = READERS[files[0].format](files, reading)
    return [with_partitions(table) for table in tables]


def of_one_format(files: list[File], notes: list[str]) -> list[File]:
    """The files that hold anything. Two formats in one folder are more often copies than parts."""
    empty = [file.place for file in files if not file.size]
    if len(empty) == len(files):
        raise InputError(f"{empty[0]} is empty: it has no header and no rows.")
    if empty:
        notes.append(f"Left out {counted(len(empty), 'empty file')}: {listing(empty, 3)}.")
    files = [file for file in files if file.size]
    if other := next((file for file in files if file.format != files[0].format), None):
        raise InputError(
            f"{files[0].place} is {files[0].format} but {other.place} is {other.format}. "
            "Choose one format with a glob such as '*.parquet'."
        )
    return files


def with_partitions(table: Table) -> Table:
    """Folders such as `day=2026-01-31` give a column, unless the files have one of that name."""
    found = [partitions(place) for place in table.places]
    for key in found[0]:
        if all(key in folders for folders in found) and name_key(key) not in map(name_key, table.fields):
            values = [folders[key] for folders in found]
            sql = f"{literal(values)}[file_index::bigint + 1]" if len(set(values)) > 1 else literal(values[0])
            table.fields[key] = Field(f"{sql}::varchar")
    return table
