"""Carry decisions about distinct values back to the rows. A column that is already clean costs nothing."""

from collections.abc import Iterable, Mapping

from fourfold.engine import Connection, literal, rows
from fourfold.fold.labels import MAX_CLASSES

Names = Mapping[str, str | None]


def distinct_texts(connection: Connection, queries: Mapping[str, str]) -> dict[str, dict[str, str | None]]:
    """For each query of one column: its distinct values as text, each with its trimmed and normalised form."""
    parts = [
        f"""select {literal(alias)} as alias, list(raw) as raws,
            list((raw, clean)) filter (raw is distinct from clean) as changed
        from (
            select value::varchar as raw, fourfold_text(value) as clean
            from (select distinct value from ({query}) as _(value) where value is not null limit {MAX_CLASSES + 1})
        )"""
        for alias, query in queries.items()
    ]
    found = rows(connection, " union all ".join(parts))
    return {row["alias"]: {raw: raw for raw in row["raws"] or ()} | dict(row["changed"] or ()) for row in found}


class Renames:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.names: dict[str, Names] = {}
        self.changed: set[str] = set()

    def add(self, alias: str, names: Names) -> None:
        """`names` has every value of the column."""
        self.names[alias] = names
        if list(names) != list(names.values()):
            self.changed.add(alias)
            self.connection.execute(
                f"create temp table staged_{alias}_names as "
                f"select unnest(?::varchar[]) as {alias}_raw, unnest(?::varchar[]) as {alias}_name",
                [list(names), list(names.values())],
            )

    def value(self, alias: str) -> str:
        return f"{alias}_name" if alias in self.changed else f"{alias}::varchar"

    def joins(self, aliases: Iterable[str]) -> str:
        """What a FROM clause needs for `value` to work on these columns."""
        changed = filter(self.changed.__contains__, aliases)
        return "".join(f" left join staged_{alias}_names on {alias}_raw = {alias}::varchar" for alias in changed)

    def means(self, alias: str, name: str | None) -> str:
        """The condition that a value has this name, without turning millions of values into text."""
        raws = [raw for raw, meaning in self.names[alias].items() if meaning == name]
        return f"{alias} in ({', '.join(map(literal, raws))})" if raws else "false"
