"""Is the candidate really better than the baseline?"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import erfc, isclose, sqrt
from typing import Any

from fourfold.analyse import bootstrap, intervals, metrics
from fourfold.analyse.pairing import Pairing, has_rows, require_same_kind, spellings
from fourfold.engine import Row, group_key, literal, rows
from fourfold.errors import InputError, shown
from fourfold.periods import spelled
from fourfold.store.ranking import Columns
from fourfold.store.selection import Selection

METRICS = (
    "accuracy",
    "balanced_accuracy",
    "macro_precision",
    "macro_recall",
    "macro_f1",
    "weighted_f1",
    "micro_f1",
    "kappa",
    "mcc",
)
MULTILABEL_METRICS = ("hamming_loss", "samples_f1")
MOVED_MOST = 10
CHANGES = """
    sum(if(candidate_right and not baseline_right, n, 0))::bigint as fixed,
    sum(if(baseline_right and not candidate_right, n, 0))::bigint as broken"""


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
    result = Comparison(baseline.model, candidate.model, metrics.checked_confidence(confidence), paired)
    shared_slices = [name for name in candidate.definition.slices if baseline.definition.find_slice(name)]
    names = ([by] if isinstance(by, str) else list(by)) or shared_slices
    if reason := intervals.why_no_draws(baseline) or intervals.why_no_draws(candidate):
        result.notes.append(f"There are no intervals, because {reason}.")
    (compare_paired if paired else compare_unpaired)(result, baseline, candidate, names, None if reason else seed)
    return result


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
        result.slices += moved_slices(baseline, candidate, baseline.keys([name]), candidate.keys([name]), {})
    if have_one_score(baseline, candidate):
        aucs = [
            rows(one.connection, f"select max(roc_auc) as auc from ({metrics.score_metrics(one, {})})")[0]["auc"]
            for one in (baseline, candidate)
        ]
        variances = [next(iter(intervals.auc_variances(one).values()), None) for one in (baseline, candidate)]
        add_auc(result, aucs[0], aucs[1], None if None in variances else sum(filter(None, variances)))
    keep_largest_moves(result)


def compare_paired(
    result: Comparison, baseline: Selection, candidate: Selection, by: list[str], seed: int | None
) -> None:
    pairing, connection = Pairing(baseline, candidate), candidate.connection
    [counts] = rows(
        connection,
        f"select *, mcnemar_p(fixed, broken) as p from (select sum(n)::bigint as n, {CHANGES} from {pairing.shared})",
    )
    result.n, result.fixed, result.broken, result.mcnemar_p = counts.values()
    result.only_baseline, result.only_candidate = (
        one.size(labelled=True) - counts["n"] for one in (baseline, candidate)
    )
    draws = []
    if seed is not None:
        labels = f"candidate_actual, {pairing.respelled('baseline_predicted')}, candidate_predicted"
        cells = connection.execute(f"select {labels}, sum(n)::bigint from {pairing.shared} group by all").fetchall()
        listed = [
            [pairing.spellings.get(name, name) for name in baseline.definition.classes],
            candidate.definition.classes,
        ]
        draws = bootstrap.redraw(connection, cells, listed, seed)
    add_metrics(result, pairing.side("baseline", []), pairing.side("candidate", []), draws)
    for name in by:
        owner = (
            baseline
            if baseline.definition.find_slice(name) and not candidate.definition.find_slice(name)
            else candidate
        )
        keys = owner.keys([name])
        changes = rows(connection, f"select {group_key(keys)[0]} as grp, {CHANGES} from {pairing.shared} group by all")
        old, new = [pairing.side(side, [key for key in keys if key != "period"]) for side in ("baseline", "candidate")]
        result.slices += moved_slices(
            old, new, keys, keys, {next(iter(row.pop("grp").values())): row for row in changes}
        )
    if have_one_score(baseline, candidate):
        add_paired_auc(result, pairing)
    keep_largest_moves(result)


def difference(baseline: float | None, candidate: float | None) -> Row:
    change = None if baseline is None or candidate is None else candidate - baseline
    return {"baseline": baseline, "candidate": candidate, "difference": change}


def add_metrics(result: Comparison, baseline: Selection, candidate: Selection, draws: list[Columns]) -> None:
    old, new = (rows(one.connection, metrics.summary(one, {}))[0] for one in (baseline, candidate))
    for name in (*METRICS[:-2], *MULTILABEL_METRICS) if candidate.definition.multilabel else METRICS:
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
        for row in rows(baseline.connection, f"select class, f1 from ({metrics.class_metrics(baseline, {})})")
    }
    for row in rows(candidate.connection, f"select class, support, f1 from ({metrics.class_metrics(candidate, {})})"):
        result.classes.append(
            {
                "class": row["class"],
                "support": row["support"],
                "metric": "f1",
                **difference(before.get(row["class"]), row["f1"]),
            }
        )


def moved_slices(
    baseline: Selection, candidate: Selection, old_keys: dict[str, str], keys: dict[str, str], changes: dict[Any, Row]
) -> list[Row]:
    [old_key], [key] = old_keys, keys
    before = {row[old_key]: row["accuracy"] for row in rows(baseline.connection, metrics.summary(baseline, old_keys))}
    return [
        {
            "slice_by": key,
            "slice": row[key] and spelled(row[key]) if key == "period" else row[key],
            "n": row["n"],
            "metric": "accuracy",
        }
        | difference(before.get(row[key]), row["accuracy"])
        | changes.get(row[key], {})
        for row in rows(candidate.connection, metrics.summary(candidate, keys))
    ]


def keep_largest_moves(result: Comparison) -> None:
    """A move counts for more in a larger group, so that groups of two rows do not fill the list."""
    for found, size in ((result.classes, "support"), (result.slices, "n")):
        moved = [row for row in found if row["difference"]]
        found[:] = sorted(moved, key=lambda row: -abs(row["difference"]) * sqrt(row[size]))[:MOVED_MOST]


def have_one_score(baseline: Selection, candidate: Selection) -> bool:
    return all(one.definition.scored and one.definition.positive is not None for one in (baseline, candidate))


def add_paired_auc(result: Comparison, pairing: Pairing) -> None:
    definitions = pairing.baseline.definition, pairing.candidate.definition

    def measured(weight: str) -> Row:
        query = f"""
            with examples as (
                select candidate_actual = {literal(definitions[1].positive)} as is_positive, {weight}::double as weight,
                    baseline_score as baseline, candidate_score as candidate
                from {pairing.shared} where baseline_score is not null and candidate_score is not null
            )
            from fourfold_paired_auc('examples')"""
        return rows(pairing.connection, query)[0]

    if any(definition.weighted for definition in definitions):
        add_auc(result, measured("baseline_weight")["baseline"], measured("candidate_weight")["candidate"], None)
        return
    found = measured("n")
    if found["variance"] == 0 and isclose(found["candidate"], found["baseline"], abs_tol=1e-12):
        # They rank alike, and only the rounding of their sums differs.
        found["candidate"], result.delong_p = found["baseline"], 1.0
    add_auc(result, **found)
    if found["variance"]:
        result.delong_p = erfc(abs(found["candidate"] - found["baseline"]) / sqrt(2 * found["variance"]))


def add_auc(result: Comparison, baseline: float | None, candidate: float | None, variance: float | None) -> None:
    row = {"metric": "roc_auc", **difference(baseline, candidate), "low": None, "high": None}
    # No variance is believable only where the two models rank alike.
    if (
        variance is not None
        and row["difference"] is not None
        and (variance or (result.paired and not row["difference"]))
    ):
        margin = intervals.z_score(result.confidence) * sqrt(variance)
        row |= {"low": row["difference"] - margin, "high": row["difference"] + margin}
    result.metrics.append(row)
