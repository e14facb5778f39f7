"""ROC, precision-recall and calibration curves, and the steps of the threshold slider."""

from dataclasses import dataclass

from fourfold.analyse import metrics
from fourfold.analyse.report import Report
from fourfold.engine import Row, literal, rows
from fourfold.present.cells import readable
from fourfold.present.html import charts
from fourfold.present.html.charts import Figure, Point
from fourfold.present.report_text import scored_classes
from fourfold.store.selection import Selection

MAX_CURVES = 8  # as many colours as the style sheet has
RESOLUTION = 100
READINGS = ("tp", "fn", "fp", "tn", "precision", "recall", "f1", "specificity")


@dataclass
class Slider:
    """One class. Step i is dot i of its ROC and precision-recall curves."""

    label: str
    steps: list[dict[str, str]]
    start: int


@dataclass
class Curves:
    figures: list[Figure]
    sliders: list[Slider]


def score_curves(report: Report, selection: Selection) -> Curves | None:
    """For the commonest scored classes that have both positives and negatives."""
    support = {row["class"]: row["support"] for row in scored_classes(report) if row["roc_auc"] is not None}
    commonest = sorted(support, key=lambda name: -support[name])[:MAX_CURVES]
    if not commonest:
        return None
    cutoffs = thinned_cutoffs(selection, commonest)
    steps = {name: steps_of(report, name, cutoffs) for name in support if name in commonest}
    roc = [[(row["fpr"], row["recall"], tooltip(row)) for row in own] for own in steps.values()]
    precision = [[(row["recall"], row["precision"], tooltip(row)) for row in own] for own in steps.values()]
    figures = [
        Figure(
            "ROC",
            "Nearer the top left is better. The diagonal is chance.",
            charts.unit_square([[*line, (0, 0, None)] for line in roc], "False positive rate", "Recall", diagonal=True),
        ),
        Figure(
            "Precision and recall",
            "Nearer the top right is better.",
            charts.unit_square(precision, "Recall", "Precision", diagonal=False),
        ),
    ]
    if any(lines := calibration(selection, list(steps))):
        svg = charts.unit_square(lines, "Mean score", "Share that has the class", diagonal=True)
        figures.append(Figure("Calibration", "On the diagonal, a score of 0.8 comes true 80% of the time.", svg))
    return Curves(figures, [slider(name, own, report.definition.threshold) for name, own in steps.items()])


def thinned_cutoffs(selection: Selection, labels: list[str]) -> list[Row]:
    """Spread evenly both along the ROC curve and over the scores, with both ends and the best F1."""
    resolution = RESOLUTION if len(labels) == 1 else RESOLUTION // 2
    query = f"""
        with cutoffs as (
            select class, threshold, fpr, {", ".join(READINGS)},
                floor({resolution} * (recall + fpr)) as stretch,
                min(threshold) over own as lowest, max(threshold) over own as highest,
                floor({resolution} * ratio(threshold - lowest, highest - lowest)) as band
            from ({metrics.threshold_metrics(selection)})
            where list_contains({literal(labels)}, class) and flagged > 0
            window own as (partition by class)
        )
        from cutoffs
        qualify count(*) over (partition by class) <= {2 * resolution}
            or threshold = min(threshold) over (partition by class, stretch)
            or threshold = max(threshold) over (partition by class, band)
            or threshold = arg_max(threshold, (f1, threshold)) over (partition by class)"""
    return rows(selection.connection, query)


def steps_of(report: Report, label: str, cutoffs: list[Row]) -> list[Row]:
    """From the lowest threshold up. The model's own is one of them, if its counts are about the same rows."""
    steps = {row["threshold"]: row for row in cutoffs if row["class"] == label}
    threshold = report.definition.threshold
    for row in report.classes if threshold is not None and not report.unscored else ():
        if row["class"] == label and row["precision"] is not None:
            steps.setdefault(threshold, row | {"threshold": threshold})
    return [steps[key] for key in sorted(steps)]


def tooltip(row: Row) -> str:
    return f"Threshold {row['threshold']:.4g}"


def slider(label: str, steps: list[Row], threshold: float | None) -> Slider:
    """It starts at the model's own threshold, or else at the best F1."""
    places = range(len(steps))
    if threshold is None:
        start = max(places, key=lambda place: steps[place]["f1"])
    else:
        start = next((place for place in places if steps[place]["threshold"] >= threshold), places[-1])
    texts = [
        {name: readable(row[name], name) for name in ("threshold", *READINGS)} | {"rounded": f"{row['threshold']:.4g}"}
        for row in steps
    ]
    return Slider(label, texts, start)


def calibration(selection: Selection, labels: list[str]) -> list[list[Point]]:
    query = f"""
        from ({metrics.calibration(selection)})
        where list_contains({literal(labels)}, class) and weight > 0 order by bin_low"""
    lines: dict[str, list[Point]] = {name: [] for name in labels}
    for row in rows(selection.connection, query):
        text = f"Scores from {row['bin_low']:g} to {row['bin_high']:g}: {row['positive_share']:.1%} of {row['n']:,}"
        lines[row["class"]].append((row["mean_score"], row["positive_share"], text))
    return list(lines.values())
