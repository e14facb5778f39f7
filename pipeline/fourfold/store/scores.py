"""Land a run's scores: one narrow row for each scored class and example."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from fourfold.aggregate.stage import StagedScores
from fourfold.engine import Connection, literal
from fourfold.sql_models import render
from fourfold.store.catalog import insert, replace_by_view
from fourfold.store.selection import Selection

if TYPE_CHECKING:
    from fourfold.store.held import Held

SCORE_TABLES = ("fourfold_scores", "fourfold_weighted_scores")

# By connection, the matrix of the one run that it can rank: in memory its only one, in a file the one it lands.
held: "WeakKeyDictionary[Connection, Held]" = WeakKeyDictionary()


def land_scores(landed: Selection, scores: StagedScores, examples: str, is_lasting: bool) -> None:
    """`examples` is the staged query, with group ids. Only a store that lasts gets rows and their cache at once."""
    connection, sizes = landed.connection, "" if scores.unit_weights else ", n, weight"
    ids = class_ids(connection, landed.definition.scored)
    if scores.matrix is None:
        [class_id] = ids.values()
        rows = f"(select group_id, {class_id} as class_id, true_rank, score{sizes} from ({examples}))"
        (insert if is_lasting else replace_by_view)(connection, *as_stored(scores, rows))
    else:
        from fourfold.store.held import Held

        columns = f"score_row, group_id, coalesce(class_id, 0) as class_id{sizes}"
        query = f"select {columns} from ({examples}) left join fourfold_classes using (class)"
        held[connection] = Held(landed, scores, ids, query)
    if is_lasting:
        from fourfold.store import score_cache

        try:
            store_held_scores(connection)
            for one in landed.each():
                score_cache.fill(one)
        finally:
            held.pop(connection, None)


def store_held_scores(connection: Connection) -> None:
    if run := held.get(connection):
        for rows in run.stored_rows():
            insert(connection, *as_stored(run.scores, rows))


def as_stored(scores: StagedScores, rows: str) -> tuple[str, str]:
    """The table for a relation of scores, and a query for what goes into it."""
    table = "fourfold_scores" if scores.unit_weights else "fourfold_weighted_scores"
    return table, render("pooled_scores", rows) if scores.are_rounded else f"from {rows}"


def class_ids(connection: Connection, classes: Sequence[str]) -> dict[str, int]:
    """In the order given. A class that the store does not know gets the next number."""
    known = dict(connection.execute("select class, class_id from fourfold_classes").fetchall())
    if new := [name for name in classes if name not in known]:
        first = max(known.values(), default=0) + 1
        known |= {name: number for number, name in enumerate(new, first)}
        rows = f"select unnest(range({first}, {first + len(new)})), unnest({literal(new)})"
        connection.execute(f"insert into fourfold_classes {rows}")
    return {name: known[name] for name in classes}
