"""The task with one label a row."""

import re
from functools import cached_property

from fourfold.engine import identifier, literal, values
from fourfold.errors import InputError, shown
from fourfold.fold.binary import choose_sides
from fourfold.fold.labels import refuse_label_sets
from fourfold.fold.query import grouped
from fourfold.fold.renames import Names, distinct_texts
from fourfold.fold.task import Task
from fourfold.read.totals import TOTAL_WORDS

SIDES = ("actual", "predicted")
SUMMARY_WORD = re.compile(rf"^(?:{TOTAL_WORDS}|average|mean|overall):?$", re.IGNORECASE | re.MULTILINE)


class Pairs(Task):
    def kept_columns(self) -> str:
        for side in SIDES:
            for table in self.roles.holders(side):
                if table.type_of(side).endswith("]"):
                    raise InputError(f"{table.place(side)} holds lists. For a set of labels a row, add --multilabel.")
                if table.type_of(side).startswith(("STRUCT", "MAP")):
                    raise InputError(f"{table.place(side)} holds records. Name a field, as in --{side} output.label.")
        return "*"

    @cached_property
    def rows(self) -> str:
        """With no predicted column, `predicted` is whether the score is flagged, or the place of the top score."""
        extra, scores = self.score_flags(), list(self.roles.scores)
        if "score" in scores and not self.roles.has("predicted"):
            extra["predicted"] = self.flagged("score")
        elif not self.roles.has("predicted"):
            top = f"list_position([{', '.join(scores)}], greatest({', '.join(scores)}))"
            extra["predicted"] = f"case when not unscored then {top} end"
        return self.read_rows(extra)

    @cached_property
    def groups(self) -> str:
        if self.fold.folds_at_source and not self.roles.scores:
            return self.rows
        fold, keys = self.fold, [*SIDES, *self.fold.group_keys, *self.score_flags()]
        query = grouped(self.rows, keys, fold.counted or fold.folds_at_source, fold.weighted)
        self.connection.execute(f"create temp table staged_groups as {query}")
        return self.completed("staged_groups", counted=True, extra={})

    def settle_labels(self) -> None:
        queries = {
            alias: f"select {alias} from {self.groups} where {self.evaluated}" for alias in (*SIDES, *self.roles.slices)
        }
        texts = distinct_texts(self.connection, queries)
        self.settle_slices(texts)
        columns = {side: self.column(side, texts[side]) for side in SIDES if self.roles.has(side)}
        classes = {side: self.vocabulary.read(column) for side, column in columns.items()}
        actual, predicted = (set(classes.get(side, {}).values()) for side in SIDES)
        self.seen = actual | predicted
        if self.job.spelling != "exact":
            for column in columns.values():
                refuse_label_sets(column, self.seen, self.job.separator)
            self.refuse_summary_rows(texts["actual"], predicted)
        self.vocabulary.check_sides((self.place("actual"), self.place("predicted")), actual, predicted, self.size)

        if self.job.positive is not None or "score" in self.roles.scores:
            self.sides = sides = choose_sides(
                self.job, self.vocabulary, self.seen, self.history, bool(self.fold.window)
            )
            self.scored = dict.fromkeys(self.roles.scores, sides.positive)
            self.seen = {sides.positive, sides.negative}
            classes = {side: {text: sides.side_of(name) for text, name in classes[side].items()} for side in classes}
            classes.setdefault("predicted", {"true": sides.positive, "false": sides.negative})
        elif self.roles.scores:
            self.match_scores(actual)
            classes.setdefault("predicted", {str(place): name for place, name in enumerate(self.scored.values(), 1)})
        for side in SIDES:
            self.renames.add(side, {raw: classes[side].get(text or "") for raw, text in texts[side].items()})

    def refuse_summary_rows(self, texts: Names, predicted: set[str]) -> None:
        """A subtotal deep in a file, or an average below it, would pass for a class that is never answered."""
        if not self.roles.predictions.source.empty_is_null or not SUMMARY_WORD.search(
            "\n".join(filter(None, texts.values()))
        ):
            return
        for raw, text in texts.items():
            if text and SUMMARY_WORD.fullmatch(text) and text not in predicted and not self.vocabulary.declares([text]):
                answers = f"select count(predicted) from {self.groups} where actual::varchar = {literal(raw)}"
                if values(self.connection, answers) == [0]:
                    raise InputError(
                        f"{self.place('actual')} has {shown(text)} only in rows with no prediction, which look like "
                        "totals. Delete those rows, or list it in --classes if it is a class."
                    )

    def only_true_label(self) -> str | None:
        if len(set(self.renames.names["actual"].values()) - {None}) > 1:
            return None
        labels: dict[str, str] = {}  # The rows that matched may be few, so it is the whole truth that counts.
        for table in self.roles.truths:
            distinct = table.source.run(f"select distinct actual from ({table.select('actual')}) as raw")
            texts = distinct_texts(self.connection, {"actual": f"from {distinct}"})["actual"]
            labels |= {self.vocabulary.key(text): text for text in texts.values() if text}
        found = [label for key, label in labels.items() if key not in self.vocabulary.missing]
        return found[0] if len(found) == 1 else None

    def size(self) -> int:
        return int(values(self.connection, f"select sum(n) from {self.groups} where {self.evaluated}")[0])

    def labels(self) -> list[str]:
        return [f"{self.renames.value(side)} as {side}" for side in SIDES]

    def clean_groups(self) -> str:
        return f"select * replace ({self.labels()[0]}) from {self.groups}{self.renames.joins(['actual'])}"

    def folded(self) -> str:
        aliases = [*SIDES, *self.roles.slices]
        clean = f"""
            select {", ".join(["period", *self.slices(), *self.labels()])},
                n::bigint as n, coalesce(weight, n) as weight
            from {self.groups}{self.renames.joins(aliases)} where {self.evaluated}"""
        keys = ", ".join(["period", *map(identifier, self.roles.slices.values())])
        if self.sides:  # An empty pair in each group gives the positive class its rows.
            positive = literal(self.sides.positive)
            clean = f"{clean} union all select {keys}, {positive}, {positive}, 0, 0 from ({clean})"
        elif not (self.renames.changed or self.roles.scores or self.roles.truths or self.fold.weighted):
            return clean
        return (
            f"select {keys}, actual, predicted, sum(n)::bigint as n, sum(weight) as weight from ({clean}) group by all"
        )

    def clean_rows(self) -> str:
        joins = self.renames.joins([*SIDES, *self.roles.slices])
        return (
            f"select {', '.join([*self.labels(), *self.row_columns()])} from {self.rows}{joins} where {self.evaluated}"
        )

    def scores(self) -> str:
        if not self.sides:
            return self.ranked_scores()
        positive = self.sides.positive
        columns = ["period", *self.slices(), "n", "weight", f"{literal(positive)} as class"]
        return f"""
            select {", ".join(columns)}, {self.renames.means("actual", positive)} as is_positive, score,
                null::integer as class_rank
            from {self.rows}{self.renames.joins(self.roles.slices)}
            where {self.evaluated} and not unscored
                and actual is not null and not {self.renames.means("actual", None)}"""

    def ranked_scores(self) -> str:
        """As in scikit-learn, of two classes with one score the later ranks higher."""
        beats = [
            f"({alias} > fourfold_own or {alias} = fourfold_own and {place} > fourfold_true)::integer"
            for place, alias in enumerate(self.scored, 1)
        ]
        steps = [
            f"list_position({literal(list(self.scored.values()))}, actual) as fourfold_true",
            f"[{', '.join(self.scored)}][fourfold_true] as fourfold_own",
            f"{total(beats)} + 1 as fourfold_rank",
        ]
        is_true = "fourfold_place = fourfold_true"
        return self.long_scores(steps, is_true, f"case when {is_true} then fourfold_rank end")


def total(terms: list[str]) -> str:
    """Added in halves, as a chain of a thousand would nest too deeply."""
    half = len(terms) // 2
    return f"({total(terms[:half])} + {total(terms[half:])})" if half else terms[0]
