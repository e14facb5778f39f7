"""Gather what a report shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fourfold.analyse import metrics
from fourfold.definition import Definition
from fourfold.engine import Row, rows
from fourfold.errors import InputError, counted, shown
from fourfold.periods import Window
from fourfold.store.selection import Selection

MAX_MATRIX_CLASSES = 40
MOST_CONFUSED = 10
AUC_FAR_BELOW_CHANCE = 0.4


@dataclass
class Grouping:
    """The summary of each slice, period or crossing of them."""

    keys: list[str]
    rows: list[Row]


@dataclass
class Report:
    model: str
    definition: Definition
    window: Window
    run_id: int | None  # set when the report is about the rows of one run
    summary: Row
    classes: list[Row]
    matrix: list[Row]  # every label pair, or nothing past MAX_MATRIX_CLASSES
    most_confused: list[Row]
    untimed: int
    unscored: int
    groupings: list[Grouping] = field(default_factory=list)
    scores: list[Row] = field(default_factory=list)
    score_summary: Row | None = None
    confidence: float | None = None  # set when there are intervals
    intervals: list[Row] = field(default_factory=list)  # a row with no class is about the whole model
    checks: list[Row] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        """What a reader should not miss."""
        summary, found = self.summary, []
        if summary["baseline_accuracy"] is not None and summary["accuracy"] <= summary["baseline_accuracy"] + 1e-12:
            found.append(
                f"Accuracy is no better than always answering the commonest class ({summary['baseline_accuracy']:.3f})."
            )
        if summary["unlabelled"]:
            found.append(f"Left out: {counted(summary['unlabelled'], 'unlabelled row')}.")
        if self.untimed:
            found.append(f"Left out: {counted(self.untimed, 'row')} with no time.")
        if summary["unanswered"]:
            found.append(f"Counted as misses: {counted(summary['unanswered'], 'unanswered row')}.")
        if self.unscored:
            found.append(f"Left out of the score metrics: {counted(self.unscored, 'row')} with no usable score.")
        return found

    @property
    def warnings(self) -> list[str]:
        return [
            f"ROC AUC of {shown(row['class'])} is {row['roc_auc']:.3f}, far below 0.5. "
            "Do the scores stand for another class?"
            for row in self.scores
            if row["roc_auc"] is not None and row["roc_auc"] < AUC_FAR_BELOW_CHANCE
        ][:3]

    def to_dict(self) -> dict[str, Any]:
        """The document that --format json prints."""
        optional = {
            "groups": [{"by": grouping.keys} | row for grouping in self.groupings for row in grouping.rows],
            "scores": self.scores,
            "score_summary": self.score_summary,
            "confidence": self.confidence,
            "intervals": self.intervals,
            "checks": self.checks,
        }
        left_out = {"run_id": self.run_id, "untimed": self.untimed, "unscored": self.unscored}
        return {
            "summary": self.summary,
            "classes": self.classes,
            **left_out,
            **{k: v for k, v in optional.items() if v},
        }


def build_report(
    selection: Selection, by: str | Sequence[str], beta: float | None, confidence: float | None, seed: int
) -> Report:
    """With no `by`, it has a grouping for each slice column and one for the periods."""
    connection, definition = selection.connection, selection.definition
    standard = [*definition.slices, *["period"] * bool(definition.grain)]
    groupings = [selection.keys(by)] if by else [selection.keys([name]) for name in standard]
    found = rows(connection, metrics.summary(selection, {}, beta))
    if not found:
        raise InputError(f"model {shown(selection.model)} has no rows in {selection.window or 'this run any more'}.")
    classes = rows(connection, metrics.class_metrics(selection, {}, beta))
    [left_out] = rows(
        connection,
        # Overlapping windows see the same rows with no time, so their counts do not add up.
        "select max(untimed) as untimed, sum(unscored)::bigint as unscored from fourfold_runs "
        f"where run_id in (select run_id from {selection.folded()})",
    )
    report = Report(
        selection.model, definition, selection.window, selection.run_id, found[0], classes,
        *confusions(selection, len(classes)), **left_out,
    )  # fmt: skip
    report.groupings = [Grouping(list(keys), grouped(selection, keys, beta)) for keys in groupings]
    if definition.scored:
        report.scores = rows(connection, metrics.score_metrics(selection, {}))
        report.score_summary = next(iter(rows(connection, metrics.score_summary(selection, {}))), None)
    if confidence is not None:
        add_intervals(report, selection, confidence, seed)
    return report


def confusions(selection: Selection, classes: int) -> tuple[list[Row], list[Row]]:
    """The whole matrix if it is small, and its largest mistakes."""
    query = metrics.confusion_matrix(selection, {})
    if classes <= MAX_MATRIX_CLASSES:
        pairs = rows(selection.connection, query)
    else:
        worst = selection.ask("fourfold_confusion", {})
        worst = f"""
            from ({worst}) where actual is distinct from predicted
            order by weight desc, actual, predicted limit {MOST_CONFUSED}"""
        pairs = rows(selection.connection, metrics.ordered(selection, worst, {}, ["actual", "predicted"], ["weight"]))
    mistakes = sorted((pair for pair in pairs if pair["actual"] != pair["predicted"]), key=lambda pair: -pair["weight"])
    labels = {pair[side] for pair in pairs for side in ("actual", "predicted")}
    return pairs if max(classes, len(labels) - 1) <= MAX_MATRIX_CLASSES else [], mistakes[:MOST_CONFUSED]


def grouped(selection: Selection, keys: dict[str, str], beta: float | None) -> list[Row]:
    found = rows(selection.connection, metrics.summary(selection, keys, beta))
    for row in found:
        row["labelled_share"] = row["n"] / (row["n"] + row["unlabelled"])
    if selection.definition.scored:
        scored = {
            tuple(row[k] for k in keys): row
            for row in rows(selection.connection, metrics.score_summary(selection, keys))
        }
        for row in found:
            own = scored.get(tuple(row[k] for k in keys), {})
            row |= {name: own.get(name) for name in ("macro_roc_auc", "macro_average_precision", "log_loss")}
    return found


def add_intervals(report: Report, selection: Selection, confidence: float, seed: int) -> None:
    from fourfold.analyse import intervals

    report.confidence = confidence
    report.intervals = intervals.model_intervals(selection, confidence, seed)
    query = f"from ({metrics.class_intervals(selection, {}, confidence)}) where metric in ('precision', 'recall', 'f1')"
    by_class = {(row["class"], row["metric"]): row for row in rows(selection.connection, query)}
    for label in (row["class"] for row in report.classes):
        for row in (by_class[label, metric] for metric in ("precision", "recall", "f1")):
            ends = row["low"], row["high"]
            report.intervals.append(
                intervals.interval(row["metric"], label, row["value"], ends, "Wilson", intervals.WEIGHTED)
            )
