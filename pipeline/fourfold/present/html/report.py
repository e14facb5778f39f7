"""The page about one model."""

from collections import Counter

from fourfold.analyse.report import Report
from fourfold.engine import Row
from fourfold.job import Location
from fourfold.present.html import tables
from fourfold.present.html.curves import score_curves
from fourfold.present.html.groups import group_sections
from fourfold.present.html.heat_map import heat_map
from fourfold.present.html.page import render
from fourfold.present.html.weak_spots import weak_spots
from fourfold.present.html.words import label, title
from fourfold.store.selection import Selection


def report_page(report: Report, selection: Selection, path: Location | None) -> str:
    is_labelled = bool(report.summary["n"])
    return render(
        "report.html",
        path,
        report=report,
        headline=headline(report) if is_labelled else [],
        verdicts=Counter(row["result"] for row in report.checks),
        checks=tables.check_table(report.checks),
        heat=heat_map(report, selection),
        classes=tables.class_table(report) if is_labelled else None,
        scores=tables.score_table(report),
        curves=score_curves(report, selection),
        weak=weak_spots(report, selection),
        groups=group_sections(report),
    )


def headline(report: Report) -> list[Row]:
    summary, intervals = report.summary, {(row["metric"], row["class"]): row for row in report.intervals}

    def tile(name: str, value: float | None, hint: str, of: str | None = None) -> Row:
        interval = intervals.get((name, of), {})
        return {"title": title(name), "value": value, "hint": hint} | {
            end: interval.get(end) for end in ("low", "high")
        }

    if report.definition.multilabel:
        hints = {
            "accuracy": "Whole set of labels right",
            "micro_f1": "All labels pooled",
            "macro_f1": "Mean of the classes",
            "samples_f1": "Mean of the examples",
            "hamming_loss": "Lower is better",
        }
    else:
        hints = {
            "accuracy": f"Commonest class: {summary['baseline_accuracy'] or 0:.3f}",
            "balanced_accuracy": "Mean recall",
            "macro_f1": "Mean of the classes",
            "kappa": f"{summary['kappa_band'].capitalize()} agreement" if summary["kappa_band"] else "Undefined",
            "mcc": "0 is chance",
        }
    tiles = [tile(name, summary[name], hint) for name, hint in hints.items()]
    if report.definition.multilabel:
        tiles[0]["title"] = "Exact match"
    if len(report.scores) == 1:
        [own] = report.scores
        tiles.append(tile("roc_auc", own["roc_auc"], f"Class {label(own['class'], 24)}", of=own["class"]))
    elif report.score_summary:
        tiles.append(tile("macro_roc_auc", report.score_summary["macro_roc_auc"], "0.5 is chance"))
    return tiles
