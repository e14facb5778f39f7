"""Choose the reader for a source."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from fourfold.definition import name_key
from fourfold.engine import literal
from fourfold.errors import InputError, counted, listing
from fourfold.read import frames
from fourfold.read.delimited import csv_tables
from fourfold.read.files import File, fetched
from fourfold.read.json_records import json_tables
from fourfold.read.naming import name_and_identity
from fourfold.read.parquet import parquet_tables
from fourfold.read.paths import expanded, partitions, readable
from fourfold.read.source import Reading, Source
from fourfold.read.tables import Field, Table, Tables


def open_source(source: Any, reading: Reading) -> Source:
    """A path, glob or folder, a list of them, `-` for standard input, a frame, or a dict of columns."""
    paths = source if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        is_truth = source is not reading.job.source and any(source is truth for truth in reading.job.truth)
        return open_files([os.fspath(path) for path in paths], reading, is_truth)
    table = object_table(source, reading)
    return Tables([table], reading, name="predictions", description=table.places[0], identity="python")


def object_table(source: Any, reading: Reading) -> Table:
    # By name, so that no library is imported just to find that the source is not one of its own.
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(source).__mro__}
    if isinstance(source, Mapping):
        from fourfold.read.sequences import frame_of

        return frames.polars_table(frame_of(source), "the data", reading)
    if kinds & {"polars.DataFrame", "polars.LazyFrame"}:
        return frames.polars_table(source, "the frame", reading)
    if "pandas.DataFrame" in kinds:
        return frames.pandas_table(source, "the frame", reading)
    if kinds & {"pyarrow.Table", "pyarrow.RecordBatch"}:
        return frames.arrow_table(source, "the table", reading)
    if isinstance(source, duckdb.DuckDBPyRelation):
        return frames.relation_table(source, "the relation", reading)
    if hasattr(source, "__arrow_c_stream__") and not kinds & {"polars.Series", "pandas.Series"}:
        return frames.stream_table(source, "the stream", reading)
    raise InputError(
        f"The source is a {type(source).__name__}. Give a path, a frame, an Arrow table, a DuckDB relation or a dict "
        "of columns, or give the labels themselves as actual= and predicted=."
    )


def open_files(given: Sequence[str], reading: Reading, is_truth: bool) -> Source:
    try:
        places = expanded(given, reading.notes)
        files = of_one_format([fetched(place, reading) for place in places], reading.notes)
        tables = file_tables(files, reading, is_truth)
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"{error.filename} cannot be opened: {error.strerror}.") from error
    for table in tables:
        add_partitions(table)
    name, identity = name_and_identity(given, places)
    description = files[0].place if len(places) == 1 else readable(listing(given, 3) if given[1:] else given[0])
    source = Tables(tables, reading, name=name, description=description, identity=identity)
    source.empty_is_null = files[0].format in ("CSV", "Excel")
    return source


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


def file_tables(files: list[File], reading: Reading, is_truth: bool) -> list[Table]:
    if files[0].format == "Excel":
        from fourfold.read.workbook import workbook_tables

        return workbook_tables(files, reading, is_truth=is_truth)
    readers = {"CSV": csv_tables, "JSON": json_tables, "parquet": parquet_tables, "Arrow": frames.arrow_file_tables}
    return readers[files[0].format](files, reading)


def add_partitions(table: Table) -> None:
    """Folders such as `day=2026-01-31` give a column, unless the files have one of that name."""
    found = [partitions(place) for place in table.places]
    for key in found[0]:
        if all(key in folders for folders in found) and name_key(key) not in map(name_key, table.fields):
            values = [folders[key] for folders in found]
            sql = f"{literal(values)}[file_index::bigint + 1]" if len(set(values)) > 1 else literal(values[0])
            table.fields[key] = Field(f"{sql}::varchar")
