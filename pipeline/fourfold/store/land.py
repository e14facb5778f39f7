"""Land a staged run: check it against what its models hold, and add its rows. Nothing that is there changes."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from fourfold.aggregate.stage import Staged, StagedModel
from fourfold.engine import Connection, literal, rows, run_often
from fourfold.errors import counted, listing, shown
from fourfold.periods import span
from fourfold.sql_models import render
from fourfold.store import guards
from fourfold.store.history import Origin, newest_runs, refuse_taken_name
from fourfold.store.models import Model, read_models
from fourfold.store.selection import Selection
from fourfold.store.shape import Shape, carried_column

CACHE_TABLES = ("fourfold_score_cache", "fourfold_threshold_cache")


@dataclass(frozen=True)
class Ground:
    """What a run lands on. By default, an empty store."""

    run_id: int = 1
    first_group_id: int = 1
    models: Sequence[Model] = ()  # those of the run's that the store has
    shape: Shape | None = None
    uncopied: Collection[str] = ()  # tables for which a view of the staged rows will do, as those last as long

    def spelling(self, name: str) -> str:
        return self.shape.spelling(name) if self.shape else name


def written_tables(staged: Staged) -> list[str]:
    """Those that a run fills in an empty store."""
    caches = CACHE_TABLES if "fourfold_scores" in staged.queries else ()
    return ["fourfold_runs", "fourfold_groups", *staged.queries, *caches]


def land(connection: Connection, staged: Staged, origin: Origin, ground: Ground) -> tuple[Selection, list[str]]:
    """Gives the run's rows, and notes on what it superseded."""
    notes, sizes, runs = [], {}, newest_runs(connection, ground.models)
    for model in ground.models:
        current = Selection(connection, [model])
        refuse_taken_name(runs[model.name], origin)
        sizes[model.name] = current.size()
        found = guards.check(current, staged, origin.replace)
        found += supersede(current.narrowed(window=staged.window), ground.run_id)
        notes += [f"{shown(model.name)}: {note}" if len(staged.models) > 1 else note for note in found]

    slices = [ground.spelling(name) for name in staged.slices.values()]
    described = [run_row(one, staged, origin, ground, sizes.get(one.name, 0)) for one in staged.models]
    listed = ", ".join(f"({', '.join(row.values())})" for row in described)
    connection.execute(f"insert into fourfold_runs ({', '.join(described[0])}) values {listed}")
    group_ids = add_groups(connection, staged, ground, slices)
    for table in staged.queries:
        query = rows_to_add(connection, table, staged, group_ids)
        if table in ground.uncopied:
            replace_by_view(connection, table, query)
        else:
            run_often(connection, f"insert into {table} by name {query}")

    models = [Model(one.name, one.definition, ground.run_id, slices) for one in staged.models]
    if ground.models:
        models = read_models(connection, [one.name for one in staged.models])
    if "fourfold_scores" in staged.queries or any(model.definition.scored for model in ground.models):
        from fourfold.store import score_cache

        for current in Selection(connection, models, group_ids=None if ground.models else group_ids).each():
            score_cache.refresh(current, staged.window)
    return Selection(connection, models, staged.window, ground.run_id, group_ids=group_ids), notes


def run_row(model: StagedModel, staged: Staged, origin: Origin, ground: Ground, size_before: int) -> dict[str, str]:
    definition = model.definition
    row = {
        "run_id": ground.run_id,
        "model": model.name,
        "landed_at": datetime.now(UTC).replace(tzinfo=None),
        "source": origin.source,
        "source_identity": origin.identity,
        "options": json.dumps(origin.options, ensure_ascii=False, default=str),
        "since": staged.window.since,
        "until": staged.window.until,
        "untimed": model.untimed,
        "size_before": size_before,
        "definition": definition.to_json(),
        "task": definition.task.name,
        "weighted": definition.weighted,
        "classes": definition.classes,
        "slices": [ground.spelling(name) for name in definition.slices],
        "positive": definition.positive,
        "negative": model.negative,
        "unit_weights": staged.unit_weights,
    }
    carried = [
        f"({literal(name)}, {literal(kind)}, {literal(carried_column(name, kind))})"
        for name, kind in staged.carried.values()
    ]
    literals = {name: literal(value) for name, value in row.items()}  # type: ignore[arg-type]
    return literals | {"carried": f"[{', '.join(carried)}]"}


def add_groups(connection: Connection, staged: Staged, ground: Ground, slices: list[str]) -> range:
    """Gives their ids. Where there are several, the table `staged_keys` has each id with its keys."""
    groups, count = f"(select {ground.first_group_id} as group_id, * from ({staged.groups}))", 1
    if staged.keys:
        number = f"{ground.first_group_id - 1} + row_number() over (order by {', '.join(staged.keys)})"
        query = f"create temp table staged_keys as select {number} as group_id, * from ({staged.groups})"
        groups, [(count,)] = "staged_keys", connection.execute(query).fetchall()
    model = "model" if "model" in staged.keys else literal(staged.models[0].name)
    period = "period" if "period" in staged.keys else "null"
    values = f"map({literal(slices)}, [{', '.join(staged.slices)}])"
    columns = f"group_id, {ground.run_id}, {model}, {period}, {values}, unscored"
    run_often(connection, f"insert into fourfold_groups select {columns} from {groups}")
    return range(ground.first_group_id, ground.first_group_id + count)


def rows_to_add(connection: Connection, table: str, staged: Staged, group_ids: range) -> str:
    """A query for the staged rows with the id of their group. The table gains the carried columns that it lacks."""
    carried = staged.carried if table == "fourfold_examples" else {}
    columns = ["groups.group_id" if staged.keys else f"{group_ids[0]} as group_id"]
    for alias, (name, kind) in carried.items():
        connection.execute(f"alter table {table} add column if not exists {carried_column(name, kind)} {kind}")
        columns.append(f"landed.{alias}::{kind} as {carried_column(name, kind)}")
    left_out = ", ".join([*staged.keys, *carried])
    columns.append(f"landed.* exclude ({left_out})" if left_out else "landed.*")
    query = f"select {', '.join(columns)} from ({staged.queries[table]}) as landed"
    if staged.keys:
        query += f" join staged_keys as groups on {render('same', staged.keys, 'landed', 'groups')}"
    return query


def replace_by_view(connection: Connection, table: str, query: str) -> None:
    """The empty table becomes a view of the rows that inserting the query by name would give it."""
    empty, given = connection.table(table), connection.sql(query).columns
    columns = [
        f"{name if name in given else 'null'}::{kind} as {name}"
        for name, kind in zip(empty.columns, empty.types, strict=True)
    ]
    connection.execute(
        f"drop table temp.{table}; create temp view {table} as select {', '.join(columns)} from ({query})"
    )


def supersede(replaced: Selection, by_run: int) -> list[str]:
    [gone] = rows(
        replaced.connection,
        "select list(distinct run_id order by run_id) as runs, sum(n) as n, count(distinct period) as periods, "
        f"min(period) as first, max(period) as last from {replaced.rows('fourfold_counts', ['run_id', 'period'])}",
    )
    if not gone["runs"]:
        return []
    replaced.connection.execute(
        f"insert into fourfold_superseded select group_id, {by_run}, false from {replaced.groups()}"
    )
    words = ["Superseded", counted(gone["n"], "row")]
    if gone["periods"]:
        words.append(f"in {counted(gone['periods'], 'period')} ({span(gone['first'], gone['last'])})")
    words += ["of runs" if len(gone["runs"]) > 1 else "of run", listing(gone["runs"], 5)]
    return [" ".join(words) + "."]
