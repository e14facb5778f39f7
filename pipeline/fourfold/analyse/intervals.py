"""Confidence intervals for a model as a whole."""

from statistics import NormalDist

from fourfold.analyse import bootstrap, metrics
from fourfold.engine import Row, literal, rows, values
from fourfold.store.ranking import Columns, registered
from fourfold.store.score_cache import batches, rankings
from fourfold.store.selection import Selection

WEIGHTED = "sums of weights are not numbers of trials"
MULTILABEL = "per-class counts do not say which labels share an example"
TOO_FEW = "too few examples"
MAX_DRAWN_CLASSES = 10_000


def z_score(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + metrics.checked_confidence(confidence)) / 2)


def why_no_draws(selection: Selection) -> str | None:
    if selection.definition.weighted or selection.definition.multilabel:
        return WEIGHTED if selection.definition.weighted else MULTILABEL
    [classes] = values(selection.connection, f"select count(distinct actual) from {selection.folded()}")
    return f"there are over {MAX_DRAWN_CLASSES:,} classes to redraw" if classes > MAX_DRAWN_CLASSES else None


def own_draws(selection: Selection, seed: int) -> Columns:
    cells = selection.connection.execute(
        f"select actual, predicted, n from ({selection.ask('fourfold_confusion', {})})"
    )
    return bootstrap.redraw(selection.connection, cells.fetchall(), [selection.definition.classes], seed)[0]


def interval(
    metric: str, label: str | None, value: float | None, ends: tuple[float | None, ...], method: str, reason: str | None
) -> Row:
    low, high = ends
    how = method if low is not None else f"none: {'undefined' if value is None else reason or TOO_FEW}"
    return {"metric": metric, "class": label, "value": value, "low": low, "high": high, "method": how}


def summary_intervals(selection: Selection, summary: Row, confidence: float, seed: int) -> list[Row]:
    z, reason = literal(z_score(confidence)), why_no_draws(selection)
    wilson: tuple[float | None, ...] = (None, None)
    if not selection.definition.weighted:
        coverage = selection.ask("fourfold_coverage", {})
        query = f"select wilson_low(correct, n, {z}), wilson_high(correct, n, {z}) from ({coverage})"
        wilson = selection.connection.execute(
            f"{query} where n > 0 union all select null, null order by all"
        ).fetchall()[0]
    found = [interval("accuracy", None, summary["accuracy"], wilson, "Wilson", reason)]
    draws = own_draws(selection, seed) if summary["n"] and not reason else None
    for name in bootstrap.METRICS[1:]:
        ends = bootstrap.ends(draws[name], summary[name], confidence) if draws else (None, None)
        found.append(interval(name, None, summary[name], ends, "bootstrap", reason))
    return found


def model_intervals(selection: Selection, confidence: float, seed: int) -> list[Row]:
    summaries = rows(selection.connection, metrics.summary(selection, {}))
    found = [row for summary in summaries for row in summary_intervals(selection, summary, confidence, seed)]
    return found + (auc_intervals(selection, confidence) if selection.definition.scored else [])


def auc_variances(selection: Selection) -> dict[str, float | None]:
    """By class. Nothing for a weighted model."""
    if selection.definition.weighted:
        return {}
    variances: dict[str, float | None] = {}
    query = "select class, variance from fourfold_auc_variance('fourfold_all_points') join fourfold_slots using (grp)"
    for classes in batches(selection):
        if points := [ranking.all_points() for ranking in rankings(selection, classes)]:
            with registered(selection.connection, "fourfold_all_points", points):
                variances |= dict(selection.connection.execute(query).fetchall())
    return variances


def auc_intervals(selection: Selection, confidence: float) -> list[Row]:
    scored, z, found = rows(selection.connection, metrics.score_metrics(selection, {})), z_score(confidence), []
    variances = auc_variances(selection)
    for row in scored:
        auc, variance = row["roc_auc"], variances.get(row["class"])
        # A perfect separation has no variance by DeLong's formula, which is not the same as certainty.
        margin = z * variance**0.5 if variance else None
        ends = (None, None) if margin is None else (max(0.0, auc - margin), min(1.0, auc + margin))
        reason = WEIGHTED if selection.definition.weighted else "no example is out of order" if variance == 0 else None
        found.append(interval("roc_auc", row["class"], auc, ends, "DeLong", reason))
    return found
