"""The metrics that come from scores."""

from fourfold.declarations import metrics_of
from fourfold.engine import literal
from fourfold.errors import InputError, shown
from fourfold.metrics.finishing import finished, of_models
from fourfold.sql_models import render
from fourfold.store.grouping import BY_PERIOD, UNGROUPED, Grouping
from fourfold.store.selection import Selection


def require_scores(selection: Selection) -> None:
    name = shown(selection.models[0].name)
    if not selection.definition.scored:
        raise InputError(f"model {name} has no scores. Run it with --score or --scores.")
    if selection.is_pruned():
        raise InputError(
            f"prune has deleted scores of these superseded rows of model {name}. Ask about its current ones."
        )


def measured(selection: Selection, grouping: Grouping, table: str) -> str:
    """Rank now. Gives a relation of that table of `score_cache.measure`, for all the models."""
    from fourfold.store.score_cache import measure

    for place, one in enumerate(selection.each()):
        measure(one, grouping, with_thresholds=table == "fourfold_spread")
        kept = "insert into fourfold_gathered" if place else "create or replace temp table fourfold_gathered as"
        selection.connection.execute(f"{kept} from {table}")
    return "fourfold_gathered"


def scored_classes(selection: Selection, grouping: Grouping) -> str:
    """A relation from the cache, where that has these rows and this grouping."""
    require_scores(selection)
    cached = {f"slices[{literal(name)}]": name for name in selection.models[0].slices}
    own, expressions = f"fourfold_score_cache where {of_models(selection)}", list(grouping.expressions.values())
    if selection.is_everything and not grouping:
        return f"(from {own} and slice_by is null and period is null)"
    if selection.is_everything and grouping == BY_PERIOD:
        return f"(select *, period as key_0 from {own} and period is not null)"
    if selection.is_everything and len(expressions) == 1 and expressions[0] in cached:
        return f"(select *, slice as key_0 from {own} and slice_by = {literal(cached[expressions[0]])})"
    return measured(selection, grouping, "fourfold_measured")


def score_metrics(selection: Selection, grouping: Grouping = UNGROUPED) -> str:
    columns = ", ".join([*selection.keys(grouping), "class", *metrics_of("score_metrics")])
    query = f"select {columns} from {scored_classes(selection, grouping)} where listed"
    return finished(selection, grouping, query, ["class"])


def supports(selection: Selection) -> str:
    """The weight of each scored class's positives that have a score."""
    return f"select class, support from {scored_classes(selection, UNGROUPED)}"


def score_summary(selection: Selection, grouping: Grouping = UNGROUPED) -> str:
    query = render("score_summary", scored_classes(selection, grouping), selection.keys(grouping))
    return finished(selection, grouping, query)


def threshold_metrics(selection: Selection, grouping: Grouping = UNGROUPED) -> str:
    require_scores(selection)
    is_cached = selection.is_everything and not grouping
    table = "fourfold_threshold_cache" if is_cached else measured(selection, grouping, "fourfold_spread")
    keys = [*selection.keys(grouping), "class"]
    cutoffs = render("from_the_origin", f"(from {table} where {of_models(selection)})", keys)
    query, counts = render("threshold_metrics", f"({cutoffs})"), [*metrics_of("class_counts"), "flagged"]
    grouping = grouping.beside(["threshold", "flagged"])
    return finished(selection, grouping, query, ["class"], counts, then="found.threshold desc nulls first")


def calibration(selection: Selection, grouping: Grouping = UNGROUPED) -> str:
    require_scores(selection)
    query = render("calibration", selection.keyed("fourfold_scores", grouping), [*selection.keys(grouping), "class"])
    grouping = grouping.beside(["bin_low", "bin_high", "mean_score", "positive_share"])
    return finished(selection, grouping, query, ["class"], ["weight"], then="found.bin_low")


def unscored(selection: Selection, grouping: Grouping = UNGROUPED) -> str:
    """How many labelled rows have no score."""
    keys = selection.keys(grouping)
    groups = f"(select {', '.join(['model', 'unscored', *grouping.definitions])} from {selection.groups()})"
    query = (
        f"select {render('leading', keys)}sum(unscored)::bigint as unscored from {groups} {render('group_by', keys)}"
    )
    return finished(selection, grouping, query)
