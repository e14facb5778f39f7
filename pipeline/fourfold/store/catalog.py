"""Put the contents of sql/ into a database, and keep them up to date."""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from fourfold.engine import Connection, identifier, literal, rows
from fourfold.errors import InputError, listing

FORMAT_VERSION = 1
# The SQL that takes the tables from a version to the next. A change to sql/1_tables needs an entry here.
MIGRATIONS: dict[int, str] = {}

CREATED = re.compile(r"^create (?:or replace )?(table|view|macro) (\w+)", re.MULTILINE)
VIEW = re.compile(r"^(create or replace|comment on) view .*?;\n", re.MULTILINE | re.DOTALL)
COLUMN_COMMENT = re.compile(r"^comment on column (\w+)\.(\w+) is\s+('(?:[^']|'')*');\n", re.MULTILINE)


@cache
def script(pattern: str) -> str:
    """The matching files of sql/, whose names give their order."""
    folder = Path(import_module("fourfold.sql").__path__[0])
    return "\n".join(path.read_text("utf-8") for path in sorted(folder.glob(pattern)))


def tables() -> str:
    return script("1_tables/*.sql")


def views_and_macros() -> str:
    return script("[2-9]_*/*.sql")


def staging_macros() -> str:
    """The few macros that folding needs, for a connection that has no catalog."""
    return script("2_formulas/[1-4]_*.sql")


def digest() -> str:
    return f"{zlib.crc32(views_and_macros().encode()):08x}"


def names(sql: str) -> list[str]:
    return [name for _, name in CREATED.findall(sql)]


def public_views() -> list[str]:
    return [
        name
        for kind, name in CREATED.findall(views_and_macros())
        if kind == "view" and not name.startswith("fourfold_")
    ]


def in_memory() -> tuple[str, str]:
    """The tables and macros, and apart from them the views, which take longest and which few calls need."""
    sql = COLUMN_COMMENT.sub("", views_and_macros())
    return tables() + VIEW.sub("", sql), "".join(match[0] for match in VIEW.finditer(sql))


def read_meta(connection: Connection, place: str) -> dict[str, object] | None:
    """None for a database that fourfold has not written to, but could."""
    if not rows(
        connection, "from duckdb_tables() where table_name = 'fourfold_meta' and database_name = current_database()"
    ):
        refuse_clashes(connection, place, names(tables() + views_and_macros()))
        return None
    [meta] = rows(connection, "from fourfold_meta")
    if meta["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{place} was written by a newer fourfold: its format version is {meta['format_version']}, "
            f"and this one reads up to {FORMAT_VERSION}. Upgrade fourfold."
        )
    return meta


def is_fresh(meta: Mapping[str, object]) -> bool:
    return (meta["format_version"], meta["catalog_digest"]) == (FORMAT_VERSION, digest())


def existing_objects(connection: Connection) -> dict[str, str]:
    """The kind of each table, view and macro in the main schema, by its name."""
    found = connection.execute("""
        select lower(name), kind from (
            select database_name, schema_name, table_name as name, 'table' as kind from duckdb_tables()
            union all select database_name, schema_name, view_name, 'view' from duckdb_views()
            union all
            select database_name, schema_name, function_name, if(function_type = 'macro', 'macro', 'macro table')
            from duckdb_functions()
        ) where database_name = current_database() and schema_name = 'main'""")
    return dict(found.fetchall())


def refuse_clashes(connection: Connection, place: str, wanted: Sequence[str]) -> None:
    if clashes := sorted(existing_objects(connection).keys() & wanted):
        raise InputError(
            f"{place} already has objects of its own with names that fourfold needs: {listing(clashes)}. "
            "Rename them, or choose another --db."
        )


def prepare(connection: Connection, place: str, columns: Mapping[str, Sequence[str]], is_new: bool = False) -> bool:
    """Bring the store up to date, with these text columns in these tables. Whether it had other SQL before."""
    meta = None if is_new else read_meta(connection, place)
    if meta is None:
        connection.execute(f"{tables()} insert into fourfold_meta values ({FORMAT_VERSION}, null, [], 0)")
    stale = meta is not None and not is_fresh(meta)
    if stale:
        upgrade(connection, place)
    added = [
        f"alter table {table} add column if not exists {identifier(column)} varchar;"
        for table, wanted in columns.items()
        for column in wanted
        if stored_spelling(connection, table, column) is None
    ]
    if added or stale or meta is None:
        connection.execute("".join(added) or "select 1")
        create_views(connection)
    return stale


def stored_spelling(connection: Connection, table: str, column: str) -> str | None:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    stored = connection.sql(f"from {table}").columns
    return next((name for name in stored if name.encode().lower() == column.encode().lower()), None)


def upgrade(connection: Connection, place: str) -> None:
    [meta] = rows(connection, "from fourfold_meta")
    refuse_clashes(connection, place, [name for name in names(views_and_macros()) if name not in meta["objects"]])
    for name, kind in existing_objects(connection).items():
        if name in meta["objects"] and kind != "table":
            connection.execute(f"drop {kind} {identifier(name)}")
    for version in range(meta["format_version"], FORMAT_VERSION):
        connection.execute(MIGRATIONS[version])


def create_views(connection: Connection) -> None:
    """A column that stands in several views is described once in sql/, and takes that comment everywhere."""
    sql = views_and_macros()
    connection.execute(COLUMN_COMMENT.sub("", sql))
    stated = {(view, column): text for view, column, text in COLUMN_COMMENT.findall(sql)}
    columns = connection.execute(
        "select table_name, column_name from duckdb_columns() "
        f"where database_name = current_database() and schema_name = 'main' and table_name in {literal(public_views())}"
    ).fetchall()

    def comment(view: str, column: str) -> str:
        candidates = [key for key in stated if key[1] == column]
        # Of two meanings, such as a class's accuracy and a model's, take that of the view with the nearest name.
        nearest = max(candidates, key=lambda key: (key[0] == view, view.endswith(key[0])), default=None)
        return stated[nearest] if nearest else "'A slice or carried column, as text. NULL where empty or not used.'"

    connection.execute(
        "".join(f"comment on column {view}.{identifier(name)} is {comment(view, name)};" for view, name in columns)
    )
    connection.execute(
        f"update fourfold_meta set format_version = {FORMAT_VERSION}, catalog_digest = ?, objects = ?",
        [digest(), names(sql)],
    )
