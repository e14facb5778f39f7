"""Score metrics for any rows and grouping, and the cache that keeps those of the standard views."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fourfold.engine import identifier, literal, values
from fourfold.fold.task import FEW_SCORED_CLASSES
from fourfold.periods import Window
from fourfold.store.ranking import Columns, Ranking, in_parallel, rank, registered
from fourfold.store.selection import Selection

Keys = dict[str, str]
SIDES = (True, False)
WORTH_A_QUERY = 100_000
SCORES_AT_ONCE = 30_000_000


def batches(selection: Selection) -> Iterator[Sequence[str]]:
    """A large class is quickest alone, as its scores need no sorting out. Small ones share a query."""
    classes = selection.definition.scored
    size = selection.size() if len(classes) > 1 else 1
    alone = size >= WORTH_A_QUERY and len(classes) <= FEW_SCORED_CLASSES
    step = 1 if alone else max(1, SCORES_AT_ONCE // max(size, 1))
    return (classes[start : start + step] for start in range(0, len(classes), step))


def slotted(selection: Selection, keys: Keys, classes: Sequence[str]) -> tuple[str, bool]:
    """Numbers each group and class in the table `fourfold_slots`.

    Gives a query for their scores with that number as `grp`, and whether there is more than one number.
    """
    named = ", ".join(f"{value} as {identifier(name)}" for name, value in keys.items())
    groups = f", (select distinct {named} from {selection.folded()})" * bool(keys)
    [slots] = values(
        selection.connection,
        "create or replace temp table fourfold_slots as select row_number() over () - 1 as grp, * "
        f"from unnest({literal(classes)}) as _(class){groups}",
    )
    columns = "is_positive, score, class_rank, weight"
    scores = f"{selection.beside('fourfold_scores')} where class in ({', '.join(map(literal, classes))})"
    if slots <= 1:
        return f"select 0 as grp, {columns} from {scores}", False
    same = [f"slot.{name} is not distinct from scored.{name}" for name in map(identifier, keys)]
    query = f"""
        select grp::{"usmallint" if slots < 1 << 15 else "bigint"} as grp, {columns}
        from (select class, {columns}, {named} from {scores}) as scored
        join fourfold_slots as slot on {" and ".join(same + ["slot.class = scored.class"] * (len(classes) > 1))}"""
    return query, True


def fetch(selection: Selection, query: str, has_slots: bool) -> list[Columns]:
    """The positives, then the negatives. Fetching them apart spares a copy of every score."""
    connection = selection.connection
    [unit] = values(connection, "select bool_and(unit_weights) from fourfold_runs where model = ?", [selection.model])
    columns = ", ".join(["score", *["grp"] * has_slots, *["weight"] * (not unit)])
    # A relation fetches in parallel, which `execute` does not.
    return [
        connection.sql(f"select {columns} from ({query}) where is_positive = {side}").fetchnumpy() for side in SIDES
    ]


def rankings(selection: Selection, classes: Sequence[str]) -> list[Ranking]:
    return rank(*fetch(selection, *slotted(selection, {}, classes)))


def measure(selection: Selection, keys: Keys, with_thresholds: bool = False) -> None:
    """Fill the table `fourfold_measured`, with a row per group and scored class, and if asked `fourfold_spread`."""
    connection, definition = selection.connection, selection.definition
    columns = "".join(f", {value} as {identifier(name)}" for name, value in keys.items())
    connection.execute(f"""
        create or replace temp table fourfold_spread as from fourfold_threshold_cache limit 0;
        create or replace temp table fourfold_measured as
        from (select * exclude (slice_by, slice, period) from fourfold_score_cache),
            (select 0 as grp{columns} from fourfold_folded) limit 0""")
    for classes in batches(selection):
        query, has_slots = slotted(selection, keys, classes)
        sides = fetch(selection, query, has_slots)
        measure_unranked(selection, *sides)
        ranked = rank(*sides)
        if not ranked:
            continue
        has_ranks = not definition.multilabel and definition.positive is None
        own = f"{literal(selection.model)} as model"
        listed = f"class in {literal(definition.classes)}" if definition.classes else "true"
        with registered(connection, "fourfold_ranked_points", in_parallel(Ranking.positive_points, ranked)):
            connection.execute(f"""
                insert into fourfold_measured by name
                with true_classes as (from ({query}) where is_positive and {literal(has_ranks)})
                select {own}, {listed} as listed, *
                from fourfold_slots
                join fourfold_unranked_metrics using (grp)
                left join fourfold_true_class('true_classes') using (grp)
                left join fourfold_ranked('fourfold_ranked_points') using (grp)""")
        if with_thresholds:
            with registered(connection, "fourfold_spread_points", [ranking.spread_points() for ranking in ranked]):
                connection.execute(f"""
                    insert into fourfold_spread by name select {own}, * exclude (grp)
                    from fourfold_cutoffs('fourfold_spread_points') join fourfold_slots using (grp) where {listed}""")


def measure_unranked(selection: Selection, positives: Columns, negatives: Columns) -> None:
    """Fill the table `fourfold_unranked_metrics`."""
    connection = selection.connection
    filled = "1 as n" + ", 0 as grp" * ("grp" not in positives) + ", 1 as weight" * ("weight" not in positives)
    with (
        registered(connection, "fourfold_positives", [positives]),
        registered(connection, "fourfold_negatives", [negatives]),
    ):
        connection.execute(f"""
            create or replace temp table fourfold_unranked_metrics as
            with examples as (
                select *, {filled}, true as is_positive from fourfold_positives
                union all select *, {filled}, false from fourfold_negatives
            )
            select * exclude (probabilities) from fourfold_pointwise('examples')""")


def fill(selection: Selection, changed: Window) -> None:
    """Rank a model's current scores: pooled, by each slice column, and by each period of the changed window."""

    def keep(slice_by: str | None = None) -> None:
        selection.connection.execute(
            f"insert into fourfold_score_cache by name select * exclude (grp), {literal(slice_by)} as slice_by "
            "from fourfold_measured"
        )

    measure(selection, {}, with_thresholds=True)
    keep()
    selection.connection.execute("insert into fourfold_threshold_cache from fourfold_spread")
    [slices] = values(selection.connection, f"select slices from fourfold_runs where run_id = {selection.newest_run}")
    for name in slices:
        measure(selection, {"slice": identifier(name)})
        keep(name)
    if selection.definition.grain:
        measure(replace(selection, window=changed), {"period": "period"})
        keep()
