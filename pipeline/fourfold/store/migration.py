"""Bring the tables of a released format to the current one."""

from collections.abc import Callable

from fourfold.engine import Connection, identifier, literal, values
from fourfold.sql_models import render
from fourfold.store.shape import Column, Shape, carried_column, column_key

# In format 1, the slice and carried columns followed this many of our own.
OWN_COLUMNS_IN_1 = 10


def from_format_1(connection: Connection) -> Shape:
    slices = connection.table("fourfold_folded").columns[OWN_COLUMNS_IN_1:]
    extras = connection.table("fourfold_examples").columns[OWN_COLUMNS_IN_1:]
    names = values(connection, "select distinct unnest(carried) from fourfold_runs")
    stored_as = {name: carried_column(name, "VARCHAR") for name in names}
    one_name_each = {column: name for name, column in stored_as.items()}  # Runs may differ in letter case.
    script = render(
        "migration_from_1",
        [(identifier(name), literal(name)) for name in slices],
        [(identifier(name), column) for column, name in one_name_each.items()],
        f"map({literal(list(stored_as))}::varchar[], {literal(list(stored_as.values()))}::varchar[])",
    )
    connection.execute(script)
    spelled = {column_key(name): name for name in slices}
    return Shape([Column(spelled.get(column_key(name), name), is_slice=column_key(name) in spelled) for name in extras])


# By the version that it starts from. Each gives the columns that the old views had.
MIGRATIONS: dict[int, Callable[[Connection], Shape]] = {1: from_format_1}
