"""The confusion matrix as shaded cells: all of it, or the part where most mistakes are."""

from dataclasses import dataclass
from math import sqrt

from fourfold.analyse.details import Details
from fourfold.analyse.report import Report
from fourfold.engine import Row
from fourfold.job import OTHER_LABELS
from fourfold.present.report_text import NO_ANSWER, mistakes_note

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


def heat_map(report: Report, details: Details) -> HeatMap | None:
    labels, pairs = details.labels, details.pairs
    if not pairs:
        return None
    weights = {(pair["actual"], pair["predicted"]): pair["weight"] for pair in pairs}
    given = {answer for _, answer in weights}
    extras = {answer: name for answer, name in ((OTHER_LABELS, OTHERS), (None, NO_ANSWER)) if answer in given}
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
