"""Is the candidate really better than the baseline?"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import erfc, isclose, sqrt
from typing import Any

from fourfold.analyse import bootstrap, intervals
from fourfold.analyse.pairing import Pairing, has_rows, require_same_kind, spellings
from fourfold.arrays import Columns
from fourfold.declarations import metrics_of
from fourfold.definition import find_slice
from fourfold.engine import Row, literal, rows, values
from fourfold.errors import InputError, shown
from fourfold.metrics import counts, scores
from fourfold.periods import spelled
from fourfold.sql_models import render
from fourfold.store.grouping import UNGROUPED, Grouping
from fourfold.store.selection import Selection

MOVED_MOST = 10


@dataclass
class Comparison:
    """When paired, every figure is about the shared examples alone."""

    baseline: str
    candidate: str
    confidence: float
    paired: bool
    n: int | None = None
    only_baseline: int | None = None
    only_candidate: int | None = None
    fixed: int | None = None
    broken: int | None = None
    mcnemar_p: float | None = None
    delong_p: float | None = None
    metrics: list[Row] = field(default_factory=list)  # metric, baseline, candidate, difference, low, high
    classes: list[Row] = field(default_factory=list)  # those whose F1 moved most
    slices: list[Row] = field(default_factory=list)  # those whose accuracy moved most
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def compare(
    baseline: Selection, candidate: Selection, by: str | Sequence[str], confidence: float, seed: int
) -> Comparison:
    require_same_kind(baseline, candidate)
    if baseline.model == candidate.model:
        raise InputError(f"both models are {shown(baseline.model)}. Name two.")
    for selection in (baseline, candidate):
        if not selection.size(labelled=True):
            raise InputError(f"model {shown(selection.model)} has no labelled rows to compare.")
    paired = has_rows(baseline) and has_rows(candidate)
    result = Comparison(baseline.model, candidate.model, counts.checked_confidence(confidence), paired)
    if not (baseline.definition.predicts and candidate.definition.predicts):
        compare_markers(result, baseline, candidate, by)
        return result
    shared_slices = [name for name in candidate.definition.slices if find_slice(name, baseline.definition.slices)]
    names = ([by] if isinstance(by, str) else list(by)) or shared_slices
    if reason := intervals.why_no_draws(baseline) or intervals.why_no_draws(candidate):
        result.notes.append(f"There are no intervals, because {reason}.")
    (compare_paired if paired else compare_unpaired)(result, baseline, candidate, names, None if reason else seed)
    return result


def compare_markers(result: Comparison, baseline: Selection, candidate: Selection, by: str | Sequence[str]) -> None:
    """One of them has no counts, which leaves the ROC AUC of a single score."""
    marker = candidate if baseline.definition.predicts else baseline
    if by or not have_one_score(baseline, candidate):
        marker.require_predictions()
    result.notes.append(f"Only ROC AUC is compared, as {shown(marker.model)} has no --threshold.")
    if result.paired:
        pairing = Pairing(baseline, candidate)
        add_sizes(result, pairing)
        add_paired_auc(result, pairing)
    else:
        add_unpaired_auc(result, baseline, candidate)


def compare_unpaired(
    result: Comparison, baseline: Selection, candidate: Selection, by: list[str], seed: int | None
) -> None:
    lacking = " and ".join(shown(selection.model) for selection in (baseline, candidate) if not has_rows(selection))
    result.notes.append(
        f"Unpaired, as no rows with ids were landed for {lacking}. With --id the intervals are narrower."
    )
    draws = (
        [] if seed is None else [intervals.own_draws(baseline, 2 * seed), intervals.own_draws(candidate, 2 * seed + 1)]
    )
    add_metrics(result, baseline, candidate, draws)
    for name in by:
        result.slices += moved_slices(baseline, candidate, baseline.grouping(name), candidate.grouping(name), {})
    if have_one_score(baseline, candidate):
        add_unpaired_auc(result, baseline, candidate)
    keep_largest_moves(result)


def compare_paired(
    result: Comparison, baseline: Selection, candidate: Selection, by: list[str], seed: int | None
) -> None:
    pairing, connection = Pairing(baseline, candidate), candidate.connection
    changes = render("changes", pairing.shared, [])
    query = f"select fixed, broken, {render('mcnemar_p')} from ({changes})"
    [(result.fixed, result.broken, result.mcnemar_p)] = connection.execute(query).fetchall()
    add_sizes(result, pairing)
    draws = []
    if seed is not None:
        labels = f"candidate_actual, {pairing.respelled('baseline_predicted')}, candidate_predicted"
        cells = connection.execute(f"select {labels}, sum(n)::bigint from {pairing.shared} group by all").fetchall()
        listed = [
            [pairing.spellings.get(name, name) for name in baseline.definition.classes],
            candidate.definition.classes,
        ]
        draws = bootstrap.redraw(connection, cells, listed, seed)
    add_metrics(result, pairing.side("baseline", UNGROUPED), pairing.side("candidate", UNGROUPED), draws)
    for name in by:
        only_baseline = find_slice(name, baseline.definition.slices) and not find_slice(
            name, candidate.definition.slices
        )
        owner = "baseline" if only_baseline else "candidate"
        grouping = (baseline if only_baseline else candidate).grouping(name)
        query = (
            f"select key_0, fixed, broken from ({render('changes', pairing.keyed(grouping, owner), grouping.aliases)})"
        )
        by_slice = {row.pop("key_0"): row for row in rows(connection, query)}
        old, new = (pairing.side(side, grouping, owner) for side in ("baseline", "candidate"))
        result.slices += moved_slices(old, new, grouping, grouping, by_slice)
    if have_one_score(baseline, candidate):
        add_paired_auc(result, pairing)
    keep_largest_moves(result)


def add_sizes(result: Comparison, pairing: Pairing) -> None:
    [shared] = values(pairing.connection, f"select sum(n)::bigint from {pairing.shared}")
    result.n = shared
    result.only_baseline, result.only_candidate = (
        one.size(labelled=True) - shared for one in (pairing.baseline, pairing.candidate)
    )


def difference(baseline: float | None, candidate: float | None) -> Row:
    change = None if baseline is None or candidate is None else candidate - baseline
    return {"baseline": baseline, "candidate": candidate, "difference": change}


def add_metrics(result: Comparison, baseline: Selection, candidate: Selection, draws: list[Columns]) -> None:
    old, new = (rows(one.connection, counts.summary(one))[0] for one in (baseline, candidate))
    for name, metric in metrics_of("summary").items():
        if not metric.compared or metric.task not in (None, candidate.definition.task.name):
            continue
        row = {"metric": name, **difference(old[name], new[name])}
        low, high = (
            bootstrap.ends(draws[1][name] - draws[0][name], row["difference"], result.confidence)
            if draws
            else (None, None)
        )
        result.metrics.append(row | {"low": low, "high": high})
    respelled = spellings(baseline, candidate)
    before = {
        respelled.get(row["class"], row["class"]): row["f1"]
        for row in rows(baseline.connection, f"select class, f1 from ({counts.class_metrics(baseline)})")
    }
    for row in rows(candidate.connection, f"select class, support, f1 from ({counts.class_metrics(candidate)})"):
        result.classes.append(
            {
                "class": row["class"],
                "support": row["support"],
                "metric": "f1",
                **difference(before.get(row["class"]), row["f1"]),
            }
        )


def moved_slices(
    baseline: Selection, candidate: Selection, old_keys: Grouping, keys: Grouping, changes: dict[Any, Row]
) -> list[Row]:
    [old_key], [key] = old_keys.names, keys.names
    before = {row[old_key]: row["accuracy"] for row in rows(baseline.connection, counts.summary(baseline, old_keys))}
    return [
        {
            "slice_by": key,
            "slice": row[key] and spelled(row[key]) if key == "period" else row[key],
            "n": row["n"],
            "metric": "accuracy",
        }
        | difference(before.get(row[key]), row["accuracy"])
        | changes.get(row[key], {})
        for row in rows(candidate.connection, counts.summary(candidate, keys))
    ]


def keep_largest_moves(result: Comparison) -> None:
    """A move counts for more in a larger group, so that groups of two rows do not fill the list."""
    for found, size in ((result.classes, "support"), (result.slices, "n")):
        moved = [row for row in found if row["difference"]]
        found[:] = sorted(moved, key=lambda row: -abs(row["difference"]) * sqrt(row[size]))[:MOVED_MOST]


def have_one_score(baseline: Selection, candidate: Selection) -> bool:
    return baseline.definition.has_one_score and candidate.definition.has_one_score


def add_unpaired_auc(result: Comparison, baseline: Selection, candidate: Selection) -> None:
    aucs = [
        rows(one.connection, f"select max(roc_auc) as auc from ({scores.score_metrics(one)})")[0]["auc"]
        for one in (baseline, candidate)
    ]
    z = intervals.z_score(candidate.connection, result.confidence)
    variances = [next(iter(intervals.auc_variances(one).values()), None) for one in (baseline, candidate)]
    add_auc(result, z, aucs[0], aucs[1], None if None in variances else sum(filter(None, variances)))


def add_paired_auc(result: Comparison, pairing: Pairing) -> None:
    definitions = pairing.baseline.definition, pairing.candidate.definition

    def measured(weight: str) -> Row:
        examples = f"""
            select candidate_actual = {literal(definitions[1].positive)} as is_positive, {weight}::double as weight,
                baseline_score as baseline, candidate_score as candidate
            from {pairing.shared} where baseline_score is not null and candidate_score is not null"""
        return rows(pairing.connection, f"with examples as ({examples}) from ({render('paired_auc', 'examples')})")[0]

    z = intervals.z_score(pairing.connection, result.confidence)
    if any(definition.weighted for definition in definitions):
        add_auc(result, z, measured("baseline_weight")["baseline"], measured("candidate_weight")["candidate"], None)
        return
    found = measured("n")
    if found["variance"] == 0 and isclose(found["candidate"], found["baseline"], abs_tol=1e-12):
        # They rank alike, and only the rounding of their sums differs.
        found["candidate"], result.delong_p = found["baseline"], 1.0
    add_auc(result, z, **found)
    if found["variance"]:
        result.delong_p = erfc(abs(found["candidate"] - found["baseline"]) / sqrt(2 * found["variance"]))


def add_auc(
    result: Comparison, z: float, baseline: float | None, candidate: float | None, variance: float | None
) -> None:
    row = {"metric": "roc_auc", **difference(baseline, candidate), "low": None, "high": None}
    # No variance is believable only where the two models rank alike.
    if (
        variance is not None
        and row["difference"] is not None
        and (variance or (result.paired and not row["difference"]))
    ):
        margin = z * sqrt(variance)
        row |= {"low": row["difference"] - margin, "high": row["difference"] + margin}
    result.metrics.append(row)
