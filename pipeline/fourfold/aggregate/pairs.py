"""Aggregate rows that have one label each."""

import re
from collections.abc import Mapping
from functools import cached_property, partial

from fourfold.aggregate.aggregation import Aggregation
from fourfold.aggregate.binary import choose_sides, refuse_strangers
from fourfold.aggregate.labels import refuse_label_sets
from fourfold.aggregate.plan import Plan, grouped
from fourfold.aggregate.renames import Texts, distinct_texts, of_all_models
from fourfold.aggregate.roles import SIDES
from fourfold.engine import literal, values
from fourfold.errors import InputError, shown
from fourfold.read.totals import TOTAL_WORDS

SUMMARY_WORD = re.compile(rf"^(?:{TOTAL_WORDS}|average|mean|overall):?$", re.IGNORECASE | re.MULTILINE)


def kept_pair_columns(plan: Plan) -> str:
    """The select list that is kept of the plan's query."""
    for side in SIDES:
        for table in plan.roles.holders(side):
            if table.type_of(side).endswith("]"):
                raise InputError(f"{table.place(side)} holds lists. For a set of labels a row, add --multilabel.")
            if table.type_of(side).startswith(("STRUCT", "MAP")):
                raise InputError(f"{table.place(side)} holds records. Name a field, as in --{side} output.label.")
    return "*"


class PairAggregation(Aggregation):
    true_classes = "actual"

    @cached_property
    def rows(self) -> str:
        """With no predicted column, `predicted` is whether the score is flagged, or the place of the top score."""
        extra = self.score_flags()
        if not self.roles.has("predicted"):
            extra["predicted"] = "nullif(top_place, 0)" if self.matrix else self.flagged("score")
        return self.read_rows(extra)

    @cached_property
    def groups(self) -> str:
        plan = self.plan
        if plan.aggregates_at_source and not self.roles.scores:
            return self.rows
        keys = [*SIDES, *plan.other_keys, *self.score_flags()]
        query = grouped(self.rows, keys, plan.counted or plan.aggregates_at_source, plan.weighted)
        self.connection.execute(f"create temp table staged_groups as {query}")
        return self.completed("staged_groups", counted=True, extra={})

    def settle_labels(self) -> None:
        texts = self.read_texts(self.groups, {side: side for side in SIDES})
        classes = self.classes_of_all(texts)
        if self.job.positive is not None or "score" in self.roles.scores:
            classes = self.as_two_sides(classes)
        elif self.roles.scores:
            self.match_scores(set(classes["actual"].values()))
            if not self.roles.has("predicted"):
                classes["predicted"] = {str(place): name for place, name in enumerate(self.scored.values(), 1)}
        for side in SIDES:
            self.renames.add_meanings(side, of_all_models(texts[side]), classes[side])
        if self.sides:
            for raw, model in self.models.items():
                self.seen[model] = {classes[side].get(text, "") for side in SIDES for text in texts[side][raw].values()}

    def read_classes(self, model: str | None, texts: dict[str, Texts]) -> dict[str, Mapping[str, str]]:
        columns = {side: self.column(side, texts[side]) for side in SIDES if self.roles.has(side)}
        classes = {side: self.vocabulary.read(column) for side, column in columns.items()}
        actual, predicted = (set(classes.get(side, {}).values()) for side in SIDES)
        seen = self.seen[self.models[model]] = actual | predicted
        if self.job.spelling != "exact":
            for column in columns.values():
                refuse_label_sets(column, seen, self.plan.separator)
            self.refuse_summary_rows(texts["actual"], predicted)
        places = self.place("actual"), self.place("predicted")
        self.vocabulary.check_sides(places, actual, predicted, partial(self.size, model))
        if self.job.positive is not None:
            refuse_strangers(self.job, self.vocabulary, seen, self.history)
        return classes

    def as_two_sides(self, classes: dict[str, Mapping[str, str]]) -> dict[str, Mapping[str, str]]:
        seen = set().union(*self.seen.values())
        sides = self.sides = choose_sides(self.job, self.vocabulary, seen, self.history, bool(self.plan.window))
        self.scored = dict.fromkeys(self.roles.scores, sides.positive)
        classes = {side: {text: sides.side_of(name) for text, name in classes[side].items()} for side in SIDES}
        if not self.roles.has("predicted"):
            classes["predicted"] = {"true": sides.positive, "false": sides.negative}
        return classes

    def refuse_summary_rows(self, texts: Texts, predicted: set[str]) -> None:
        """A subtotal deep in a file, or an average below it, would pass for a class that is never answered."""
        if not self.roles.predictions.source.empty_is_null:
            return
        if not SUMMARY_WORD.search("\n".join(filter(None, texts.values()))):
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
            texts = distinct_texts(self.connection, {"actual": f"select null, actual from {distinct}"})["actual"]
            labels |= {self.vocabulary.key(text): text for text in texts[None].values() if text}
        found = [label for key, label in labels.items() if key not in self.vocabulary.missing]
        return found[0] if len(found) == 1 else None

    def size(self, model: str | None) -> int:
        own = "true" if model is None else f"model::varchar = {literal(model)}"
        return int(values(self.connection, f"select sum(n) from {self.groups} where {self.lands} and {own}")[0])

    def clean_groups(self) -> str:
        return self.unless_a_marker(self.renames.applied(self.groups, [*SIDES, *self.text_keys]))

    def clean_rows(self) -> str:
        return self.unless_a_marker(f"{self.renames.applied(self.rows, [*SIDES, *self.text_keys])} where {self.lands}")

    def counts(self) -> str:
        keys = "".join(f"{key}, " for key in self.plan.group_keys)
        clean = f"""
            select {keys}actual, predicted, n::bigint as n, coalesce(weight, n) as weight
            from ({self.clean_groups()}) where {self.lands}"""
        if self.sides:  # An empty pair in each group gives the positive class its rows.
            positive = literal(self.sides.positive)
            clean = f"{clean} union all select {keys}{positive}, {positive}, 0, 0 from ({clean})"
        elif not (self.renames.changed or self.roles.scores or self.roles.truths or self.plan.weighted):
            return clean
        return self.plan.task.counts(f"({clean})", self.plan.group_keys, ())

    def example_columns(self) -> list[str]:
        has_several_scores = self.scored and "score" not in self.scored
        return [*SIDES, "scores[predicted] as score"] if has_several_scores else list(SIDES)

    def scored_examples(self) -> str:
        if not self.sides:
            return super().scored_examples()
        columns = ", ".join([*self.plan.group_keys, "n", "weight", "score"])
        return f"""
            select {columns}, ({self.renames.means("actual", self.sides.positive)})::integer - 1 as true_rank
            from ({self.renames.applied(self.rows, self.text_keys)})
            where {self.lands} and not unscored and actual is not null and not {self.renames.means("actual", None)}"""
