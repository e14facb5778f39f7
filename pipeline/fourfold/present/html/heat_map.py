"""The confusion matrix as shaded cells: all of it, or the part where most mistakes are."""

from dataclasses import dataclass
from math import sqrt

from fourfold.analyse.report import Report
from fourfold.engine import Row, literal, rows, values
from fourfold.present.report_text import NO_ANSWER, mistakes_note
from fourfold.store.selection import Selection

PART = 20
MAX_ROOMY_COLUMNS = 8
MISTAKES_BESIDE_A_SMALL_MAP = 6
OTHERS = "(all others)"


@dataclass
class Cell:
    weight: float
    share: float  # of its row
    depth: float  # its shade among the counts, from 0 to 1


@dataclass
class HeatMap:
    """Row i and column i are the same class. Columns for other answers follow."""

    labels: list[str]
    answers: list[str]
    cells: list[list[Cell]]
    is_part: bool
    is_crowded: bool
    mistakes: list[Row]
    mistakes_note: str


def heat_map(report: Report, selection: Selection) -> HeatMap | None:
    if report.definition.multilabel or not report.summary["n"]:
        return None
    if report.matrix:
        pairs = report.matrix
        seen = sorted({pair[side] for pair in pairs for side in ("actual", "predicted")} - {None})
        labels = list(dict.fromkeys([*(row["class"] for row in report.classes), *seen]))
    else:
        labels = most_confused(selection)
        # No label is empty, so the empty text can stand for the rest.
        query = f"""
            select actual, if(not list_contains({literal(labels)}, predicted), '', predicted) as predicted,
                sum({"weight" if report.definition.weighted else "n"}) as weight
            from ({selection.ask("fourfold_confusion", {})}) where list_contains({literal(labels)}, actual)
            group by all"""
        pairs = rows(selection.connection, query)
    weights = {(pair["actual"], pair["predicted"]): pair["weight"] for pair in pairs}
    given = {answer for _, answer in weights}
    extras = {answer: name for answer, name in (("", OTHERS), (None, NO_ANSWER)) if answer in given}
    grid = [[weights.get((actual, answer), 0) for answer in [*labels, *extras]] for actual in labels]
    largest = max(weights.values()) or 1
    cells = [[Cell(weight, weight / (sum(row) or 1), sqrt(weight / largest)) for weight in row] for row in grid]
    answers = [*labels, *extras.values()]
    is_crowded = len(answers) > MAX_ROOMY_COLUMNS
    mistakes = [pair | {"predicted": pair["predicted"] or NO_ANSWER} for pair in report.most_confused]
    if report.matrix and not is_crowded:
        mistakes = mistakes[:MISTAKES_BESIDE_A_SMALL_MAP]
    note = mistakes_note(report, len(mistakes))
    return HeatMap(labels, answers, cells, not report.matrix, is_crowded, mistakes, note)


def most_confused(selection: Selection) -> list[str]:
    """The labels of the largest mistakes, partners side by side; then, if there is room, the commonest."""
    query = f"""
        select [actual, predicted] from ({selection.ask("fourfold_confusion", {})})
        order by actual is not distinct from predicted, weight desc, actual, predicted limit {PART * PART}"""
    labels = (name for pair in values(selection.connection, query) for name in pair if name is not None)
    return list(dict.fromkeys(labels))[:PART]
