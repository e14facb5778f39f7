"""Aggregate rows that have one label each."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial

from fourfold.aggregate import meaning
from fourfold.aggregate.aggregation import Aggregation
from fourfold.aggregate.binary import choose_sides, refuse_strangers
from fourfold.aggregate.labels import refuse_label_sets
from fourfold.aggregate.plan import Plan, grouped
from fourfold.aggregate.renames import Texts, distinct_texts, of_all_models
from fourfold.aggregate.roles import SIDES
from fourfold.aggregate.set_columns import as_list
from fourfold.definition import TOP_LABEL
from fourfold.engine import literal, rows, values
from fourfold.errors import InputError, listing, shown
from fourfold.read.failures import refusal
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
    if "actual" not in plan.roles.indicators:
        return "*"
    problem = f"{plan.job.actual} does not mark exactly one class in every row. For a set of labels, add --multilabel"
    only = f"case when len(marked) <> 1 then {refusal(literal(problem))} else marked[1] end"
    label = f"[{only} for marked in [{as_list(plan, 'actual')}]][1]"
    if plan.roles.truths:
        label = f"case when matched then {label} end"
    return f"* exclude ({', '.join(plan.roles.indicators['actual'])}), {label} as actual"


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
        self.connection.execute(f"create or replace temp table staged_groups as {query}")
        return self.completed("staged_groups", counted=True, extra={})

    def settle_labels(self) -> None:
        texts = self.read_texts(self.groups, {side: side for side in SIDES})
        meaning.refuse_unnamed_counts(self)
        classes = self.classes_of_all(texts)
        if self.job.top_score is not None and self.has_many_classes():
            self.scored = {"score": TOP_LABEL}
        elif self.job.positive is not None or "score" in self.roles.scores:
            classes = self.as_two_sides(classes)
        elif self.roles.scores:
            self.match_scores(actual := set(classes["actual"].values()))
            meaning.refuse_stray_score_column(self, actual)
            meaning.refuse_other_order(
                self, partial(self.count_tops, of_all_models(texts["actual"]), classes["actual"])
            )
            if "actual" in self.roles.indicators:
                meaning.refuse_one_hot_beside_other_scores(self)
            if not self.roles.has("predicted"):
                classes["predicted"] = {str(place): name for place, name in enumerate(self.scored.values(), 1)}
        for side in SIDES:
            self.renames.add_meanings(side, of_all_models(texts[side]), classes[side])
        if "score" in self.scored and self.roles.has("predicted"):
            self.check_score_against_predictions()
        elif "score" in self.scored:
            meaning.refuse_confidence_beside_unread_answers(self, self.rows)
        if self.sides:
            for raw, model in self.models.items():
                self.seen[model] = {classes[side].get(text, "") for side in SIDES for text in texts[side][raw].values()}

    def has_many_classes(self) -> bool:
        """Then the confidence of an answer does not give the score of any one class."""
        before = self.history.definition if self.plan.window else None
        classes = set(self.vocabulary.listed).union(*self.seen.values())
        if len(classes) > 2 and self.job.positive is not None:
            raise InputError(
                f"--top-score gives the score of a positive class only where there are two classes, and there are: "
                f"{listing(sorted(classes), 10)}. Leave out --positive, or give that class's own score with --score."
            )
        return len(classes) > 2 or (before is not None and before.has_top_label)

    def check_score_against_predictions(self) -> None:
        is_flagged = self.renames.means("predicted", self.sides.positive) if self.sides else "true"
        query = f"""
            select {"model::varchar" if self.roles.has("model") else "null"} as model, {is_flagged} as is_flagged,
                sum(n) as n, min(score) as lowest, max(score) as highest, avg(score) as mean
            from {self.rows}
            where {self.lands} and score is not null and predicted is not null
                and not {self.renames.means("predicted", None)}
            group by all"""
        found = rows(self.connection, query)
        if self.job.top_score is not None and any(row["lowest"] < 0 or row["highest"] > 1 for row in found):
            raise InputError(
                f"{self.roles.predictions.place('score')} has values outside 0 to 1, and --top-score takes a "
                "probability. Divide a percentage by 100 in --query."
            )
        for model in {row["model"] for row in found}:
            meaning.refuse_confidence_as_score(
                self, model, {row["is_flagged"]: row for row in found if row["model"] == model}
            )

    def count_pairs(
        self, model: str | None, texts: dict[str, Texts], classes: Mapping[str, Mapping[str, str]]
    ) -> meaning.Pairs:
        """By class, of the rows that have both labels."""
        own = "true" if model is None else f"model::varchar = {literal(model)}"
        query = f"""
            select actual::varchar, predicted::varchar, sum(n) from {self.groups}
            where {self.lands} and {own} group by all"""
        pairs: meaning.Pairs = Counter()
        for *raws, n in self.connection.execute(query).fetchall():
            actual, predicted = (
                classes[side].get(texts[side].get(raw, "")) for side, raw in zip(SIDES, raws, strict=True)
            )
            if actual and predicted:
                pairs[actual, predicted] += n
        return pairs

    def count_tops(self, texts: Texts, classes: Mapping[str, str]) -> meaning.Pairs:
        """The same with the class of the highest score, whatever was predicted."""
        query = f"""
            select actual::varchar, top_place, sum(n) from {self.rows}
            where {self.lands} and top_place > 0 group by all"""
        pairs: meaning.Pairs = Counter()
        names = list(self.scored.values())
        for raw, place, n in self.connection.execute(query).fetchall():
            if actual := classes.get(texts.get(raw, "")):
                pairs[actual, names[place - 1]] += n
        return pairs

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
        meaning.refuse_gap_markers(self, actual, predicted)
        self.vocabulary.check_sides(places, actual, predicted, partial(self.size, model))
        for refuse in (meaning.refuse_margins, meaning.refuse_other_codes):
            refuse(self, actual, predicted, partial(self.count_pairs, model, texts, classes))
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
        if len(set(self.renames.names["actual"].values()) - {None}) > 1 or self.roles.indicators:
            return None
        labels: dict[str, str] = {}  # The rows that matched may be few, so it is the whole truth that counts.
        for table in self.roles.truths:
            distinct = table.source.run(f"select distinct actual from ({table.select('actual')}) as raw")
            texts = distinct_texts(self.connection, {"actual": f"select null, actual from {distinct}"})["actual"]
            labels |= {
                self.vocabulary.key(text): text for text in map(self.maps["actual"], texts[None].values()) if text
            }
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
        if "score" in self.scored:
            return [*SIDES, f"{self.own_score} as score"]
        return [*SIDES, "scores[predicted] as score"] if self.scored else list(SIDES)

    @property
    def own_score(self) -> str:
        """That of the scored class, in a clean row."""
        if self.job.top_score is None or not self.sides:
            return "score"
        # 1 - 0.7 must tie with 0.3, which in doubles it does not.
        other = "case when predicted is not null then round(1 - score, 15) end"
        return f"case when predicted = {literal(self.sides.positive)} then score else {other} end"

    def scored_examples(self) -> str:
        if self.matrix:
            return super().scored_examples()
        columns = ", ".join([*self.plan.group_keys, "n", "weight"])
        if self.job.top_score is not None:
            is_positive = f"actual = {literal(self.sides.positive) if self.sides else 'predicted'}"
            return f"""
                select {columns}, {self.own_score} as score, ({is_positive})::integer - 1 as true_rank
                from ({self.clean_rows()}) where not unscored and actual is not null and predicted is not null"""
        assert self.sides
        return f"""
            select {columns}, score, ({self.renames.means("actual", self.sides.positive)})::integer - 1 as true_rank
            from ({self.renames.applied(self.rows, self.text_keys)})
            where {self.lands} and not unscored and actual is not null and not {self.renames.means("actual", None)}"""
