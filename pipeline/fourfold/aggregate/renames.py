"""Fetch the distinct values of columns, and carry decisions about them back to the rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fourfold.aggregate.labels import MAX_CLASSES
from fourfold.engine import Connection, is_in, literal, run_often
from fourfold.spelling import label_texts

# By a value as SQL casts it to text: its spelling, which may be empty; and what it means, if anything.
Texts = Mapping[str, str]
Names = Mapping[str, str | None]


def distinct_texts(connection: Connection, queries: Mapping[str, str]) -> dict[str, dict[str | None, Texts]]:
    """For each query of a model and a value, and each model: the distinct values, each spelled as a label."""
    parts = [
        f"""select {literal(alias)}, model::varchar, any_value(typeof(value)), list(value::varchar)
        from (select distinct * from ({query}) as _(model, value) where value is not null limit {MAX_CLASSES + 1})
        group by model"""
        for alias, query in queries.items()
    ]
    found: dict[str, dict[str | None, Texts]] = {alias: defaultdict(dict) for alias in queries}
    for alias, model, kind, raws in run_often(connection, " union all ".join(parts)).fetchall():
        found[alias][model] = dict(zip(raws, label_texts(raws, kind), strict=True))
    return found


def of_all_models(texts: Mapping[str | None, Texts]) -> Texts:
    return merged(list(texts.values()))


def merged(parts: Sequence[Mapping[str, str]]) -> Mapping[str, str]:
    return parts[0] if len(parts) == 1 else {key: value for part in parts for key, value in part.items()}


class Renames:
    """A column that is already clean costs nothing."""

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
                f"create or replace temp table staged_{alias}_names as "
                f"select unnest(?::varchar[]) as {alias}_raw, unnest(?::varchar[]) as {alias}_name",
                [list(names), list(names.values())],
            )

    def add_meanings(self, alias: str, texts: Texts, meanings: Mapping[str, str]) -> None:
        """From the meaning of each spelling."""
        self.add(alias, texts if meanings is texts else {raw: meanings.get(text) for raw, text in texts.items()})

    def applied(self, rows: str, aliases: Iterable[str]) -> str:
        """A query for the rows, with these columns as text under their new names."""
        values, joins = [], []
        for alias in aliases:
            if alias in self.changed:
                joins.append(f"left join staged_{alias}_names on {alias}_raw = raw.{alias}::varchar")
            values.append(f"{alias}_name as {alias}" if alias in self.changed else f"{alias}::varchar as {alias}")
        if not values:
            return f"from {rows}"
        return f"select raw.* replace ({', '.join(values)}) from {rows} as raw {' '.join(joins)}"

    def means(self, alias: str, name: str | None) -> str:
        """The condition that a value has this name, without turning millions of values into text."""
        return is_in(alias, [raw for raw, meaning in self.names[alias].items() if meaning == name])
