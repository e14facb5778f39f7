"""--query on files and frames, whose rows are the table `source`."""

from contextlib import suppress

import duckdb

from fourfold.engine import identifier
from fourfold.errors import InputError, listing
from fourfold.read.failures import first_line, tidily
from fourfold.read.frames import temporary_table, unique_name
from fourfold.read.source import POSITION, Reading
from fourfold.read.tables import Tables


def queried(source: Tables, query: str, reading: Reading) -> Tables:
    """The query runs once, as it may give other rows a second time."""
    connection, name, columns = reading.connection, unique_name(), {}
    for column in source.columns:
        with suppress(InputError):  # One that some files lack is simply not there.
            source.check(column)
            columns[column] = column
    columns.pop(POSITION, None)

    def run() -> None:
        rows = f"with source as not materialized ({source.select(columns)}) from ({query.strip().rstrip(';')}\n)"
        try:
            if len(connection.extract_statements(rows)) > 1:
                raise InputError("--query takes one SELECT.")
            connection.execute(f"create or replace temp table {name} as {rows}")
        except (duckdb.OutOfMemoryException, duckdb.InterruptException):
            raise
        except duckdb.Error as error:
            is_miswritten = isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException)
            raise (not is_miswritten and source.explain(error)) or InputError(
                f"--query failed on {source.description}: {first_line(error)}. Its rows are the table source, with the "
                f"columns: {listing(f'{identifier(column)} {source.columns[column]}' for column in columns)}."
            ) from None

    tidily(run)
    reading.cleanup.callback(connection.execute, f"drop table if exists {name}")
    place = f"the query on {source.description}"
    table = temporary_table(name, place, reading)
    table.empty_is_null = source.empty_is_null
    result = Tables([table], reading, name=source.name, description=place, identity=source.identity)
    result.is_large = source.is_large
    return result
