"""Read, fold and check a job's rows, so that all that is left is to land them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import duckdb

from fourfold.definition import Definition, History
from fourfold.engine import Connection, Row, identifier, rows
from fourfold.errors import REFUSAL, InputError, counted, listing, shown
from fourfold.fold import numbers
from fourfold.fold.inherit import INHERITED
from fourfold.fold.label_sets import LabelSets
from fourfold.fold.pairs import SIDES, Pairs
from fourfold.fold.query import Fold
from fourfold.fold.scan import scan
from fourfold.fold.task import Task
from fourfold.periods import Window
from fourfold.read.source import Source


@dataclass
class Staged:
    """A run that is ready to land. Its queries read temporary tables of the connection that staged it."""

    definition: Definition
    window: Window
    untimed: int
    unscored: int
    carried: Sequence[str]
    unit_weights: bool  # whether each row of scores is one example of weight 1, which sorts faster
    queries: dict[str, str] = field(default_factory=dict)  # by the table that they fill
    notes: list[str] = field(default_factory=list)


def stage(connection: Connection, fold: Fold, history: History) -> Staged | None:
    """None for an empty window that the job allows."""
    task = (LabelSets if fold.job.multilabel else Pairs)(connection, fold, history)
    try:
        scan(connection, fold, task.kept_columns())
        return checked(task)
    except duckdb.Error as error:
        raise explained(error, [table.source for table in fold.roles.tables]) from None


def explained(error: duckdb.Error, sources: Sequence[Source]) -> Exception:
    if REFUSAL in str(error):
        return InputError(str(error).partition(REFUSAL)[2] + ".")
    if "INT128" in str(error):
        return InputError(f"the counts of {sources[0].description} add up to more than 9e18.")
    return next(filter(None, (source.explain(error) for source in sources)), error)


def checked(task: Task) -> Staged | None:
    fold, roles = task.fold, task.roles
    task.settle_labels()
    totals = add_up(task)
    refuse_unusable_numbers(task, totals)
    if not totals["size"] and fold.window and fold.job.allow_empty:
        return None
    refuse_empty(fold, totals)
    if totals.get("unmatched"):
        refuse_one_sided_truth(task, totals["unmatched"])

    staged = Staged(
        define(task), fold.window, totals["untimed"], totals.get("unscored", 0), list(roles.carried.values()),
        unit_weights=not (fold.weighted or fold.counted or fold.folds_at_source or fold.job.score_digits is not None),
    )  # fmt: skip
    staged.queries["fourfold_folded"] = task.folded()
    if roles.scores:
        staged.queries["fourfold_scores"] = task.scores() if fold.job.score_digits is None else refolded(task)
    if fold.keeps_rows:
        staged.queries["fourfold_examples"] = task.examples()
    staged.notes = notes(task, totals)
    return staged


def add_up(task: Task) -> Row:
    lands, labelled = task.evaluated, f"{task.evaluated} and actual is not null"
    sums = {"size": lands, "labelled": labelled, "untimed": f"not ({lands})"}
    sums |= {flag: f"{labelled} and {flag}" for flag in task.score_flags()}
    if task.roles.truths:
        sums |= {"matched": "matched", "unmatched": f"{lands} and not matched"}
    columns = [f"coalesce(sum(if({condition}, n, 0)), 0)::bigint as {name}" for name, condition in sums.items()]
    if task.fold.counted:
        columns.append("bool_or(n is null) as bad_count")
    if task.fold.weighted:
        columns.append(f"sum(if({labelled} and weight is null, n, 0))::bigint as bad_weight")
        columns.append(f"sum(if({labelled}, weight, 0)) = 0 as weightless")
    return rows(task.connection, f"select {', '.join(columns)} from ({task.clean_groups()})")[0]


def refuse_unusable_numbers(task: Task, totals: Row) -> None:
    fold, connection = task.fold, task.connection

    def refusal(alias: str, count: int | None) -> InputError:
        return numbers.refusal(connection, fold.roles.holders(alias)[0], alias, fold.styles.get(alias), count)

    if totals.get("bad_count"):
        raise refusal("count", None)
    if totals.get("bad_weight"):
        raise refusal("weight", totals["bad_weight"])
    if totals.get("unscored") and fold.job.missing_scores != "skip":
        gaps = ", ".join(f"sum(if({alias} is null, n, 0))::bigint as {alias}" for alias in fold.roles.scores)
        [by_column] = rows(connection, f"select {gaps} from ({task.clean_rows()}) where actual is not null")
        raise refusal(*max(by_column.items(), key=lambda item: item[1]))
    if totals.get("outside"):
        raise InputError(
            f"{fold.roles.predictions.source.description} has scores outside 0 to 1 and no predicted column, "
            "so 0.5 may be the wrong cut-off. Give one with --threshold."
            + " To change a model's threshold, run it with no window."
            * bool(fold.window)
        )


def refuse_empty(fold: Fold, totals: Row) -> None:
    source = fold.roles.predictions.source.description
    if not totals["size"]:
        scope = " that meet --where" * bool(fold.job.where) + f" in the window {fold.window}" * bool(fold.window)
        untimed = f" ({counted(totals['untimed'], 'row')} had no time)" * bool(totals["untimed"])
        way_out = " Nothing was superseded. Add --allow-empty if that can happen." * bool(fold.window)
        raise InputError(f"{source} is empty: it has no rows{scope}{untimed}.{way_out}")
    # The labels of a window may still be on their way. A run that covers everything has nothing to evaluate.
    if not totals["labelled"] and not fold.window:
        cause = "no id of it is in the truth" if totals.get("matched") == 0 else "every actual label is empty"
        raise InputError(f"{source} has no labelled rows: {cause}.")
    if totals["labelled"] and totals.get("weightless"):
        raise InputError(f"every weight in {fold.roles.holders('weight')[0].place('weight')} is 0.")


def refuse_one_sided_truth(task: Task, unmatched: int) -> None:
    """Against a list of only the frauds, every false alarm is merely unlabelled, and precision is 1."""
    label, vocabulary = task.only_true_label(), task.vocabulary
    if label is not None and list(map(vocabulary.key, vocabulary.stated)) != [vocabulary.key(label)]:
        meant = "" if task.fold.window else f" To judge only its recall, add --classes '{label}'."
        raise InputError(
            f"{task.place('actual')} has only the label {shown(label)}, and no row for "
            f"{counted(unmatched, 'prediction')}. Those would be left out, so that a false alarm could never count. "
            f"Give the truth a row for each of them: with its label, or an empty one where that is not known.{meant}"
        )


def refolded(task: Task) -> str:
    keys = ", ".join(["period", *map(identifier, task.roles.slices.values()), "class, is_positive, score, class_rank"])
    return f"select {keys}, sum(n)::bigint as n, sum(weight) as weight from ({task.scores()}) group by all"


def define(task: Task) -> Definition:
    job, fold, sides = task.job, task.fold, task.sides
    options = {name: getattr(job, name) for name in INHERITED}
    for side in SIDES:  # A column that was found by its usual name is inherited too.
        names = {table.columns[side] for table in task.roles.holders(side)}
        if options[side] is None and len(names) == 1:
            options[side] = names.pop()
    return Definition(
        multilabel=job.multilabel,
        scored=tuple(task.scored.values()),
        grain=job.grain,
        tz=job.tz,
        time_format=fold.time_format,
        slices=tuple(task.roles.slices.values()),
        classes=task.vocabulary.listed,
        weighted=fold.weighted,
        positive=sides.positive if sides else None,
        negatives=sides.negatives if sides else (),
        probabilities="outside" in task.score_flags(),
        threshold=fold.threshold,
        score_digits=job.score_digits,
        options={name: value for name, value in options.items() if value},
    )


def notes(task: Task, totals: Row) -> list[str]:
    found = []
    if totals["untimed"]:
        found.append(f"Left out {counted(totals['untimed'], 'row')} with no time.")
    if totals.get("unscored"):
        found.append(f"Left {counted(totals['unscored'], 'row')} with no usable score out of the score metrics.")
    if absent := [
        name for name in task.vocabulary.listed if name not in task.seen and name not in task.scored.values()
    ]:
        found.append(f"Listed in --classes but in no row, and so in no average: {listing(absent, 10)}.")
    if task.job.threshold is not None and task.job.predicted is not None:
        found.append("Predictions come from --threshold, so --predicted was not read.")
    if task.roles.truths and (note := task.fold.join.unmatched_note(task.connection, totals["matched"])):
        found.append(note)
    return found
