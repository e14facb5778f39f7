"""Score metrics for any rows and grouping, and the cache that keeps those of the standard views."""

import zlib
from collections.abc import Iterator, Sequence

from fourfold.aggregate.aggregation import FEW_SCORED_CLASSES
from fourfold.engine import Connection, is_in, literal, values
from fourfold.periods import Window
from fourfold.sql_models import render
from fourfold.store.grouping import BY_PERIOD, UNGROUPED, Grouping
from fourfold.store.ranking import Columns, Ranking, in_parallel, rank, registered
from fourfold.store.selection import Selection

SIDES = (True, False)
SLOT = ["slot"]  # the number of a group and class
WORTH_A_QUERY = 100_000
SCORES_AT_ONCE = 30_000_000


def formulas_digest(connection: Connection) -> str:
    """Of the SQL that the cache comes from, as DuckDB would print it: with no comments, and in one layout."""
    queries = [render(model, "given", SLOT) for model in ("pointwise", "true_class", "ranked", "cutoffs")]
    [printed] = values(connection, "select json_deserialize_sql(json_serialize_sql(?::varchar))", [";".join(queries)])
    return f"{zlib.crc32(printed.encode()):08x}"


def batches(selection: Selection) -> Iterator[Sequence[str]]:
    """A large class is quickest alone, as its scores need no sorting out. Small ones share a query."""
    classes = selection.definition.scored
    size = selection.size() if len(classes) > 1 else 1
    alone = size >= WORTH_A_QUERY and len(classes) <= FEW_SCORED_CLASSES
    step = 1 if alone else max(1, SCORES_AT_ONCE // max(size, 1))
    return (classes[start : start + step] for start in range(0, len(classes), step))


def slotted(selection: Selection, grouping: Grouping, classes: Sequence[str]) -> tuple[str, bool]:
    """Numbers each group and class in the table `fourfold_slots`.

    Gives a query for their scores with that number as `slot`, and whether there is more than one number.
    """
    keyed = f"(select {', '.join(['group_id', *grouping.definitions])} from {selection.groups()})"
    slots = render("slots", keyed, grouping.aliases, literal(classes))
    [count] = values(selection.connection, f"create or replace temp table fourfold_slots as {slots}")
    scores = f"(from {selection.rows('fourfold_scores')} where {is_in('class', classes)})"
    if count <= 1:
        return f"select 0 as slot, * from {scores}", False
    kind = "usmallint" if count < 1 << 15 else "bigint"
    return render("slotted_scores", scores, keyed, grouping.aliases, len(classes), kind), True


def fetch(selection: Selection, query: str, has_slots: bool) -> list[Columns]:
    """The positives, then the negatives. Fetching them apart spares a copy of every score."""
    connection, columns = selection.connection, ["score", "slot"] if has_slots else ["score"]
    if not values(connection, "select bool_and(unit_weights) from fourfold_runs where model = ?", [selection.model])[0]:
        columns.append("weight")
    # A relation fetches in parallel, which `execute` does not.
    chosen = f"select {', '.join(columns)} from ({query})"
    return [connection.sql(f"{chosen} where is_positive = {side}").fetchnumpy() for side in SIDES]


def rankings(selection: Selection, classes: Sequence[str]) -> list[Ranking]:
    return rank(*fetch(selection, *slotted(selection, UNGROUPED, classes)))


def measure(selection: Selection, grouping: Grouping, with_thresholds: bool = False) -> None:
    """Fill the table `fourfold_measured`, with a row per group and scored class, and if asked `fourfold_spread`."""
    connection, definition = selection.connection, selection.definition
    keys = f"(select {', '.join(['0 as slot', *grouping.definitions])} from fourfold_groups)"
    connection.execute(f"""
        create or replace temp table fourfold_spread as from fourfold_threshold_cache, {keys} limit 0;
        create or replace temp table fourfold_measured as
        from (select * exclude (slice_by, slice, period) from fourfold_score_cache), {keys} limit 0""")
    own = f"{literal(selection.model)} as model"
    listed = is_in("class", definition.classes) if definition.classes else "true"
    for classes in batches(selection):
        query, has_slots = slotted(selection, grouping, classes)
        sides = fetch(selection, query, has_slots)
        measure_unranked(connection, *sides)
        ranked = rank(*sides)
        if not ranked:
            continue
        has_ranks = not definition.task.has_sets and definition.positive is None
        true_classes = f"(from ({query}) where is_positive and {literal(has_ranks)})"
        with registered(connection, "fourfold_points", in_parallel(Ranking.positive_points, ranked)):
            connection.execute(f"""
                insert into fourfold_measured by name
                select {own}, {listed} as listed, *
                from fourfold_slots
                join fourfold_unranked using (slot)
                left join ({render("true_class", true_classes, SLOT)}) using (slot)
                left join ({render("ranked", "fourfold_points", SLOT)}) using (slot)""")
        if with_thresholds:
            with registered(connection, "fourfold_points", [ranking.spread_points() for ranking in ranked]):
                connection.execute(f"""
                    insert into fourfold_spread by name select {own}, *
                    from ({render("cutoffs", "fourfold_points", SLOT)})
                    join fourfold_slots using (slot) where {listed}""")


def measure_unranked(connection: Connection, positives: Columns, negatives: Columns) -> None:
    """Fill the table `fourfold_unranked`."""
    filled = ", ".join(
        f"{value} as {name}" for name, value in (("n", 1), ("slot", 0), ("weight", 1)) if name not in positives
    )
    examples = f"""(
        select *, {filled}, true as is_positive from fourfold_positives
        union all select *, {filled}, false from fourfold_negatives)"""
    with (
        registered(connection, "fourfold_positives", [positives]),
        registered(connection, "fourfold_negatives", [negatives]),
    ):
        connection.execute(f"create or replace temp table fourfold_unranked as {render('pointwise', examples, SLOT)}")


def refresh(selection: Selection, changed: Window = Window()) -> None:  # noqa: B008
    """Rank a model's current scores: pooled, by each slice column, and by each period of the changed window."""
    connection, [model] = selection.connection, selection.models
    connection.execute(f"""
        delete from fourfold_score_cache where model = {literal(model.name)}
            and (period is null or {changed.holds("period")});
        delete from fourfold_threshold_cache where model = {literal(model.name)}""")
    if not model.definition.scored:
        return

    def keep(columns: str) -> None:
        connection.execute(f"insert into fourfold_score_cache by name select {columns} from fourfold_measured")

    measure(selection, UNGROUPED, with_thresholds=True)
    keep("* exclude (slot)")
    connection.execute("insert into fourfold_threshold_cache select * exclude (slot) from fourfold_spread")
    for name in model.slices:
        measure(selection, Grouping({name: f"slices[{literal(name)}]"}))
        keep(f"* exclude (slot, key_0), {literal(name)} as slice_by, key_0 as slice")
    if model.definition.grain:
        measure(selection.narrowed(window=changed) if changed else selection, BY_PERIOD)
        keep("* exclude (slot, key_0), key_0 as period")
