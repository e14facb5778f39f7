"""Land a staged run: in a store, after its guards, or as temporary tables that stand in for an empty store's."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from fourfold.definition import History, name_key
from fourfold.engine import Connection, identifier, literal, rows, values
from fourfold.errors import counted, listing
from fourfold.fold.binary import everything_else
from fourfold.fold.stage import Staged
from fourfold.periods import Window, span
from fourfold.store import catalog, guards
from fourfold.store.selection import Selection, all_models


@dataclass(frozen=True)
class Origin:
    """Where a run came from."""

    model: str
    named: bool  # whether the user chose the model's name
    source: str
    identity: str
    options: dict[str, object]
    replace: bool


def read_history(connection: Connection, origin: Origin) -> History:
    """Also refuses early a name that the landing would refuse."""
    current = next(iter(all_models(connection, origin.model)), None)
    if current is None:
        return History()
    if not origin.named:
        guards.refuse_taken_name(current, origin.identity)
    slices = {
        name_key(name): values(connection, f"select distinct {identifier(name)} from {current.folded()} order by 1")
        for name in current.definition.slices
    }
    [options] = values(connection, f"select options from fourfold_runs where run_id = {current.newest_run}")
    return History(current.definition, frozenset(current.labels()), slices, json.loads(options))


def land(connection: Connection, staged: Staged, origin: Origin) -> tuple[Selection, list[str]]:
    """Within a transaction on an up-to-date store. Gives the run's rows, and a note on what it superseded."""
    notes, size_before = [], 0
    for current in all_models(connection, origin.model):
        if not origin.named:
            guards.refuse_taken_name(current, origin.identity)
        if staged.window:
            guards.refuse_other_definition(current, staged.definition)
            guards.refuse_moved_ids(current, staged)
        size_before = current.size()
        if not origin.replace:
            notes += guards.refuse_lost_history(current, staged)
        notes += supersede(current, staged.window)

    [run_id] = values(connection, "update fourfold_meta set last_run_id = last_run_id + 1 returning last_run_id")
    slices = [str(catalog.stored_spelling(connection, "fourfold_folded", name)) for name in staged.definition.slices]
    for table, query in table_rows(staged, origin, run_id, slices, size_before).items():
        connection.execute(f"insert into {table} by name {query}")
    current = Selection(connection, origin.model, staged.definition, run_id)
    if staged.window:
        merge_negatives(current)
    if staged.definition.scored or (notes and not staged.window):
        refresh_scores(current, staged.window)
    return Selection(connection, origin.model, staged.definition, run_id, staged.window, run_id), notes


def land_in_memory(connection: Connection, staged: Staged, origin: Origin) -> Selection:
    """The shared views find this connection's temporary objects first. Rows are not copied, only viewed."""
    blanks = {"fourfold_folded": {"label_sets"}, "fourfold_examples": {"score", "scores"}}
    for table, query in table_rows(staged, origin, 1, list(staged.definition.slices), 0).items():
        if table in blanks or table == "fourfold_scores":
            query = f"from memory.main.{table} where false union all by name {query}"
        connection.execute(
            f"create temp {'table' if table in ('fourfold_folded', 'fourfold_listed') else 'view'} {table} as {query}"
        )
    selection = Selection(connection, origin.model, staged.definition, 1, run_id=1)
    if staged.definition.scored:
        for table in ("fourfold_score_cache", "fourfold_threshold_cache"):
            connection.execute(f"create temp table {table} as from memory.main.{table}")
        refresh_scores(selection, Window())
    return selection


def refresh_scores(selection: Selection, changed: Window) -> None:
    """Periods outside the changed window keep their metrics."""
    model = literal(selection.model)
    selection.connection.execute(f"""
        delete from fourfold_score_cache where model = {model} and (period is null or {changed.holds("period")});
        delete from fourfold_threshold_cache where model = {model}""")
    if selection.definition.scored:
        from fourfold.store import score_cache

        score_cache.fill(selection, changed)


def table_rows(staged: Staged, origin: Origin, run_id: int, slices: list[str], size_before: int) -> dict[str, str]:
    """The query that gives each table its new rows."""
    definition = staged.definition
    run = {
        "landed_at": literal(datetime.now(UTC).replace(tzinfo=None)),
        "source": literal(origin.source),
        "source_identity": literal(origin.identity),
        "options": literal(json.dumps(origin.options, ensure_ascii=False, default=str)),
        "definition": literal(definition.to_json()),
        "since": f"{literal(staged.window.since)}::timestamp",
        "until": f"{literal(staged.window.until)}::timestamp",
        "untimed": f"{staged.untimed}::bigint",
        "unscored": f"{staged.unscored}::bigint",
        "size_before": f"{size_before}::bigint",
        "slices": f"{literal(slices)}::varchar[]",
        "carried": f"{literal(staged.carried)}::varchar[]",
        "classes_digest": f"md5({literal(json.dumps(definition.classes) if definition.classes else None)}::varchar)",
        "weighted": literal(definition.weighted),
        "multilabel": literal(definition.multilabel),
        "unit_weights": literal(staged.unit_weights),
    }
    own = f"{literal(origin.model)} as model, {run_id}::bigint as run_id"
    listed_by = f"{run_id if definition.classes else 'null'}::bigint as listed_by"
    queries = {"fourfold_runs": f"select {own}, {', '.join(f'{value} as {name}' for name, value in run.items())}"}
    if definition.classes:
        queries["fourfold_listed"] = (
            f"select {listed_by}, * from unnest({literal(definition.classes)}) with ordinality as _(class, position)"
        )
    for table, query in staged.queries.items():
        extra = f", {listed_by}, false as superseded" if table == "fourfold_folded" else ""
        queries[table] = f"select {own}, *{extra} from ({query})"
    return queries


def needed_columns(staged: Staged) -> dict[str, list[str]]:
    slices = list(staged.definition.slices)
    return {"fourfold_folded": slices, "fourfold_scores": slices, "fourfold_examples": [*slices, *staged.carried]}


def supersede(current: Selection, window: Window) -> list[str]:
    chosen = f"model = {literal(current.model)} and not superseded and {window.holds('period')}"
    [gone] = rows(
        current.connection,
        "select list(distinct run_id order by run_id) as runs, sum(n) as n, count(distinct period) as periods, "
        f"min(period) as first, max(period) as last from fourfold_folded where {chosen}",
    )
    if not gone["runs"]:
        return []
    current.connection.execute(f"update fourfold_folded set superseded = true where {chosen}")
    periods = (
        f" in {counted(gone['periods'], 'period')} ({span(gone['first'], gone['last'])})" if gone["periods"] else ""
    )
    return [
        f"Superseded {counted(gone['n'], 'row')}{periods} "
        f"of run{'s' * (len(gone['runs']) > 1)} {listing(gone['runs'], 5)}."
    ]


def merge_negatives(current: Selection) -> None:
    """Once periods differ in the label that they set against the positive one, it is `not LABEL` in all."""
    positive = current.definition.positive
    if positive is None or len(current.labels()) <= 2:
        return
    for table in ("fourfold_folded", "fourfold_examples"):
        for column in ("actual", "predicted"):
            current.connection.execute(
                f"update {table} set {column} = $3 where model = $1 and {column} not in ($2, $3) "
                "and run_id in (select run_id from fourfold_current_periods)",
                [current.model, positive, everything_else(positive)],
            )
