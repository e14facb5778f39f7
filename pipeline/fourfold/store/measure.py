"""Work out a model of sql/macros/scores for any rows and grouping, with numpy doing the sort."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from fourfold.arrays import registered
from fourfold.engine import Connection, literal
from fourfold.sql_models import render
from fourfold.store.batches import Batch, batches, keep
from fourfold.store.grouping import Grouping
from fourfold.store.held import SCORES_AT_ONCE
from fourfold.store.selection import Selection

# Yields a query with the key `slot`, which holds until it is resumed.
Measure = Callable[[Batch], Iterator[str]]
SLOT = ["slot"]

# The tables that each connection has filled, by what they hold. A connection sees one state of the store.
filled: WeakKeyDictionary[Connection, dict[tuple[str, Measure], str]] = WeakKeyDictionary()


def measured(selection: Selection, grouping: Grouping, measure: Measure, classes: Sequence[str] = ()) -> str:
    """A table of that measure, with `model`, the grouping's aliases and `class`. By default of every scored class."""
    connection, tables = selection.connection, filled.setdefault(selection.connection, {})
    rows = repr((selection.groups(), grouping.definitions, classes))
    if measure is summarised_classes and (rows, scored_classes) in tables:
        measure = scored_classes
    what = rows, measure
    if what not in tables:
        table = f"fourfold_measured_{len(tables)}"
        statement = f"create or replace temp table {table} as"
        for one in selection.each():
            # Points take eight times the memory of scores.
            at_once = SCORES_AT_ONCE // 8 if measure in (cutoffs, auc_variances) else SCORES_AT_ONCE
            for batch in batches(one, grouping, classes or one.definition.scored, at_once):
                with contextmanager(measure)(batch) as query:
                    own = f"{literal(one.model)} as model, * exclude (slot)"
                    connection.execute(f"{statement} select {own} from fourfold_slots join ({query}) using (slot)")
                statement = f"insert into {table}"
                del batch  # before the next is made
        tables[what] = table
    return tables[what]


def scored_classes(batch: Batch, for_summary: bool = False) -> Iterator[str]:
    unneeded = ", ".join(f"null::double as {name}" for name in (["ece", "log_loss"] if batch.has_ranks else ["ece"]))
    with batch.as_scores() as scores:
        unranked = render("unranked", scores, SLOT, binned=not for_summary, has_ranks=batch.has_ranks)
        columns = f"* replace ({unneeded})" if for_summary else "*"
        keep(batch.connection, "fourfold_unranked", f"select {columns} from ({unranked})")
    with registered(batch.connection, "fourfold_points", batch.positive_points()):
        yield render("scored_classes", "fourfold_unranked", "fourfold_points", SLOT)


def summarised_classes(batch: Batch) -> Iterator[str]:
    """The same, without the slow columns that `score_summary` does not read."""
    return scored_classes(batch, for_summary=True)


def calibration(batch: Batch) -> Iterator[str]:
    with batch.as_scores() as scores:
        yield render("calibration", scores, SLOT)


def cutoffs(batch: Batch) -> Iterator[str]:
    with registered(batch.connection, "fourfold_points", batch.all_points()):
        yield render("spread_cutoffs", "fourfold_points", SLOT)


def auc_variances(batch: Batch) -> Iterator[str]:
    with registered(batch.connection, "fourfold_points", batch.all_points()):
        yield render("auc_variance", "fourfold_points", SLOT)
