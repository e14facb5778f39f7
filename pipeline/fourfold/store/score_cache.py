"""Score metrics for any rows and grouping, and the cache that keeps those of the standard views."""

from dataclasses import replace

import numpy as np

from fourfold.engine import identifier, literal, values
from fourfold.periods import Window
from fourfold.store.ranking import Columns, Ranking, in_parallel, rank, registered
from fourfold.store.selection import Selection

METRICS = "roc_auc, average_precision, ks, log_loss, brier, ece, support, true_class_loss, in_top_2, in_top_5"


def fetch_examples(selection: Selection, keys: dict[str, str], classes: tuple[str, ...]) -> Columns:
    """Numbers each group and class in the table `fourfold_slots`, and gives its scores under that number."""
    connection, definition = selection.connection, selection.definition
    named = "".join(f"{value} as {identifier(name)}, " for name, value in keys.items())
    groups = f", (select distinct {named.rstrip(', ')} from {selection.folded()})" if keys else ""
    [slots] = values(
        connection,
        "create or replace temp table fourfold_slots as select row_number() over () - 1 as grp, * "
        f"from unnest({literal(classes)}) as _(class){groups}",
    )
    columns, join = ["is_positive", "score"], f" where class = {literal(classes[0])}"
    if slots > 1:
        columns.append(f"grp::{'usmallint' if slots < 1 << 15 else 'bigint'} as grp")
        same = "".join(f" and slot.{identifier(name)} is not distinct from scored.{identifier(name)}" for name in keys)
        join = f" join fourfold_slots as slot on slot.class = scored.class{same}"
    if values(
        connection, f"select bool_or(not unit_weights) from fourfold_runs where model = {literal(selection.model)}"
    )[0]:
        columns.append("weight")
    if not definition.multilabel and definition.positive is None:
        columns.append("least(coalesce(class_rank, 0), 100)::utinyint as class_rank")
    scored = f"select {named}class, is_positive, score, class_rank, weight from {selection.beside('fourfold_scores')}"
    return connection.execute(f"select {', '.join(columns)} from ({scored}) as scored{join}").fetchnumpy()


def rank_class(selection: Selection, name: str) -> Ranking | None:
    return next(iter(rank(fetch_examples(selection, {}, (name,)))), None)


def measure(selection: Selection, keys: dict[str, str]) -> list[Ranking]:
    """Fill the table `fourfold_measured`: one row per group and scored class."""
    connection, definition = selection.connection, selection.definition
    examples = fetch_examples(selection, keys, definition.scored)
    defaults = {"grp": "0", "weight": "1", "class_rank": "0"}
    filled = "".join(f", {value} as {name}" for name, value in defaults.items() if name not in examples)
    with registered(connection, "fourfold_unranked", [examples]):
        connection.execute(f"""
            create or replace temp table fourfold_unranked_metrics as
            with examples as (
                select * replace (nullif(class_rank, 0) as class_rank), 1 as n
                from (select *{filled} from fourfold_unranked)
            )
            from fourfold_pointwise('examples')""")
    rankings = rank(examples)
    del examples
    points = in_parallel(Ranking.positive_points, rankings) or [empty_points()]
    listed = f"class in {literal(definition.classes)}" if definition.classes else "true"
    with registered(connection, "fourfold_ranked_points", points):
        connection.execute(f"""
            create or replace temp table fourfold_measured as
            select {literal(selection.model)} as model, slot.* exclude (grp), {listed} as listed, {METRICS}
            from fourfold_slots as slot
            join fourfold_unranked_metrics using (grp)
            left join fourfold_ranked('fourfold_ranked_points') using (grp)""")
    return rankings


def empty_points() -> Columns:
    return dict.fromkeys(("grp", "score", "tp", "tp_here", "fp", "fp_here", "positives", "negatives"), np.empty(0))


def cutoffs(selection: Selection, rankings: list[Ranking]) -> None:
    """Fill the table `fourfold_spread` from what `measure` ranked with no keys."""
    with registered(
        selection.connection, "fourfold_spread_points", [r.spread_points() for r in rankings] or [empty_points()]
    ):
        selection.connection.execute(f"""
            create or replace temp table fourfold_spread as
            select {literal(selection.model)} as model, class, threshold, tp, fp, fn, tn
            from fourfold_cutoffs('fourfold_spread_points') join fourfold_slots using (grp)
            where class in (select class from fourfold_measured where listed)""")


def fill(selection: Selection, changed: Window) -> None:
    """Rank a model's current scores: pooled, by each slice column, and by each period of the changed window."""
    connection = selection.connection
    cutoffs(selection, measure(selection, {}))
    connection.execute("insert into fourfold_score_cache by name from fourfold_measured")
    connection.execute("insert into fourfold_threshold_cache by name from fourfold_spread")
    [slices] = values(connection, f"select slices from fourfold_runs where run_id = {selection.newest_run}")
    for name in slices:
        measure(selection, {"slice": identifier(name)})
        connection.execute(
            f"insert into fourfold_score_cache by name select *, {literal(name)} as slice_by from fourfold_measured"
        )
    if selection.definition.grain:
        measure(replace(selection, window=changed), {"period": "period"})
        connection.execute("insert into fourfold_score_cache by name from fourfold_measured")
