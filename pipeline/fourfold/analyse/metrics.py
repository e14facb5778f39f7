"""The queries behind each table of metrics, for any selection and grouping, in the order that people read them."""

from collections.abc import Iterable

from fourfold.engine import group_key, identifier, literal
from fourfold.errors import InputError, shown
from fourfold.store.selection import Selection

Keys = dict[str, str]
COUNTS = ("tp", "fp", "fn", "tn", "support")
SCORE_METRICS = ("roc_auc", "average_precision", "ks", "log_loss", "brier", "ece")


def ordered(
    selection: Selection, query: str, keys: Keys, labels: Iterable[str] = (), counts: Iterable[str] = (), then: str = ""
) -> str:
    """Groups and classes in natural or listed order, and counts as integers where nothing is weighted."""
    order = [name if name == "period" else f"fourfold_natural({identifier(name)})" for name in keys]
    for label in labels:
        if selection.definition.classes:
            run = selection.run_id or selection.newest_run
            order.append(
                f"(select position from fourfold_listed as l where listed_by = {run} and l.class = found.{label})"
            )
        order.append(f"fourfold_natural({label})")
    whole = [] if selection.definition.weighted else [f"{name}::bigint as {name}" for name in counts]
    order += [then] * bool(then)
    columns = f"* replace ({', '.join(whole)})" if whole else "*"
    return f"select {columns} from ({query}) as found" + f" order by {', '.join(order)}" * bool(order)


def summary(selection: Selection, keys: Keys, beta: float | None = None) -> str:
    query = selection.ask("fourfold_summary", keys)
    if beta is not None:
        same = "".join(f" and b.{name} is not distinct from s.{name}" for name in map(identifier, keys))
        query = (
            f"select s.*, micro_f_beta, macro_f_beta, weighted_f_beta from ({query}) as s "
            f"left join ({selection.ask('fourfold_f_beta_averages', keys, float(beta))}) as b "
            f"on b.model = s.model{same}"
        )
    return ordered(selection, query, keys)


def class_counts(selection: Selection, keys: Keys) -> str:
    return ordered(selection, selection.ask("fourfold_class_counts", keys), keys, ["class"], COUNTS)


def class_metrics(selection: Selection, keys: Keys, beta: float | None = None) -> str:
    query = selection.ask("fourfold_class_metrics", keys)
    if beta is not None:
        query = f"select *, f_beta(tp, fp, fn, {literal(float(beta))}) as f_beta from ({query})"
    return ordered(selection, query, keys, ["class"], COUNTS)


def class_intervals(selection: Selection, keys: Keys, confidence: float) -> str:
    query = selection.ask("fourfold_class_intervals", keys, checked_confidence(confidence))
    return ordered(selection, query, keys, ["class"], then="metric")


def checked_confidence(confidence: float) -> float:
    if not 0 < confidence <= 0.999999:
        raise InputError(f"--confidence is {confidence:g}. It must lie between 0 and 1, such as 0.95.")
    return float(confidence)


def confusion_matrix(selection: Selection, keys: Keys) -> str:
    return ordered(selection, selection.ask("fourfold_confusion", keys), keys, ["actual", "predicted"], ["weight"])


def require_scores(selection: Selection) -> None:
    if not selection.definition.scored:
        raise InputError(f"model {shown(selection.model)} has no scores. Run it with --score or --scores.")


def scored_classes(selection: Selection, keys: Keys) -> str:
    """From the cache where it has these rows and this grouping; else ranked now."""
    require_scores(selection)
    cached = {identifier(name): name for name in selection.definition.slices}
    own = f"from fourfold_score_cache where model = {literal(selection.model)}"
    if selection.is_everything and not keys:
        return f"{own} and slice_by is null and period is null"
    if selection.is_everything and keys == {"period": "period"}:
        return f"{own} and period is not null"
    if selection.is_everything and len(keys) == 1 and (name := cached.get(next(iter(keys.values())))):
        spelled = f"lower(slice_by) = lower({literal(name)})"
        return f"select *, slice as {identifier(name)} {own} and {spelled}"
    from fourfold.store.score_cache import measure

    measure(selection, keys)
    return "from fourfold_measured"


def score_metrics(selection: Selection, keys: Keys) -> str:
    columns = ", ".join(["model", *map(identifier, keys), "class", *SCORE_METRICS])
    return ordered(
        selection, f"select {columns} from ({scored_classes(selection, keys)}) where listed", keys, ["class"]
    )


def score_summary(selection: Selection, keys: Keys) -> str:
    group, opened = group_key({name: identifier(name) for name in keys})
    query = (
        f"with classes as (select {group} as grp, * from ({scored_classes(selection, keys)})) "
        f"select {literal(selection.model)} as model, {opened}* exclude (grp) from fourfold_score_summary('classes')"
    )
    return ordered(selection, query, keys)


def threshold_metrics(selection: Selection) -> str:
    require_scores(selection)
    table = "fourfold_threshold_cache"
    if not selection.is_everything:
        from fourfold.store.score_cache import measure

        measure(selection, {}, with_thresholds=True)
        table = "fourfold_spread"
    query = f"from fourfold_threshold_metrics('{table}') where model = {literal(selection.model)}"
    return ordered(selection, query, {}, ["class"], [*COUNTS, "flagged"], then="threshold desc")


def calibration(selection: Selection) -> str:
    require_scores(selection)
    query = (
        f"with keyed as (select class as grp, * from {selection.beside('fourfold_scores')}) "
        f"select {literal(selection.model)} as model, grp as class, * exclude (grp) from fourfold_calibration('keyed')"
    )
    return ordered(selection, query, {}, ["class"], ["weight"], then="bin_low")
