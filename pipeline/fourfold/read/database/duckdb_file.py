"""Another DuckDB file. It has an instance to itself, where none of the store's names can stand in for its own."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from fourfold import engine
from fourfold.engine import Connection, catalog_name, identifier, literal, values
from fourfold.errors import UnavailableError
from fourfold.read.database.base import Database
from fourfold.read.source import Reading
from fourfold.read.tables import Field


class DuckDBFile(Database):
    dialect = "duckdb"

    def __init__(self, reading: Reading, place: str, path: str) -> None:
        super().__init__(reading, place, path)
        self.connection = reading.cleanup.enter_context(engine.connect())
        self.connection.execute("set arrow_lossless_conversion = true")
        self.alias = identifier(catalog_name(Path(path)))

    @contextmanager
    def attached(self) -> Iterator[Connection]:
        """Only for one query at a time, as the file may be the store that this run lands in."""
        wait = self.reading.job.wait
        deadline = time.monotonic() + wait
        while holder := self.attach():
            if time.monotonic() >= deadline:
                raise UnavailableError(
                    f"{self.place} is still open for writing in {holder} after {wait:g} s. "
                    "Close that connection or open it read-only, or allow longer with --wait."
                )
            time.sleep(0.05)
        try:
            yield self.connection.execute(f"use {self.alias}")
        finally:
            self.connection.execute(f"use memory; detach {self.alias}")

    def attach(self) -> str | None:
        """Gives who is in the way, if anyone."""
        try:
            self.connection.execute(f"attach {literal(self.identity)} as {self.alias} (type duckdb, read_only)")
        except duckdb.ResourceInUseException:
            return "this process"
        except duckdb.IOException as error:
            if "Could not set lock" not in str(error) and "used by another process" not in str(error):
                raise
            return "another process"
        return None

    def batches(self, sql: str) -> Iterator[Any]:
        with self.attached() as connection:
            yield connection.sql(sql)

    def fields(self, relation: str) -> dict[str, Field]:
        with self.guarded(), self.attached() as connection:
            rows = connection.sql(f"select * from {relation}")
            columns = zip(rows.columns, rows.types, strict=True)
            return dict(pair for name, kind in columns for pair in self.nested(name, identifier(name), kind, {}))

    def tables(self) -> list[str]:
        with self.attached() as connection:
            query = """select if(table_schema = 'main', '', table_schema || '.') || table_name
                from information_schema.tables where table_catalog = current_database()"""
            return values(connection, query)

    def is_bad_input(self, error: Exception) -> bool:
        bad_file = "not a valid DuckDB database" in str(error)
        return bad_file or isinstance(error, duckdb.ProgrammingError | duckdb.DataError)
