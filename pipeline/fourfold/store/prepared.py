"""Answer questions about a few folded rows from prepared statements.

Planning a summary takes five times as long as running it on a small result, and DuckDB plans again each time that a
statement reads a table. So a small result's rows travel as a parameter, and a loop of evaluations plans only once.
"""

import threading
from collections.abc import Callable
from typing import TypeVar

from fourfold.engine import Connection, literal, rows

Fetched = TypeVar("Fetched")
MAX_ROWS = 2000
MAX_STATEMENTS = 64
TABLES = ("fourfold_folded", "fourfold_listed")


class Packed:
    """A connection's folded rows and listed classes, as the arguments of a statement."""

    def __init__(self, connection: Connection) -> None:
        lists = ", ".join(
            f"(select coalesce(list(fourfold_row), []) from {table} as fourfold_row) as {table}" for table in TABLES
        )
        columns = ", ".join(f"to_json({table}) as {table}, typeof({table}) as {table}_type" for table in TABLES)
        [found] = rows(connection, f"select {columns} from (select {lists})")
        self.arguments = ", ".join(f"{literal(found[table])}::json" for table in TABLES)
        self.tables = ", ".join(
            f"{table} as (select unnest(${number}::json::{found[f'{table}_type']}, max_depth := 2))"
            for number, table in enumerate(TABLES, 1)
        )


class Statements:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.names: dict[str, str] = {}
        self.lock = threading.Lock()

    def fetch(self, packed: Packed, query: str, fetch: Callable[[Connection, str], Fetched]) -> Fetched:
        """`query` starts with SELECT, and reads no other tables than the packed ones."""
        statement = f"with {packed.tables} {query}"
        with self.lock:
            if statement not in self.names:
                if len(self.names) == MAX_STATEMENTS:
                    self.names.clear()
                name = f"statement_{len(self.names)}"
                self.connection.execute(f"prepare {name} as {statement}")
                self.names[statement] = name
            return fetch(self.connection, f"execute {self.names[statement]}({packed.arguments})")
