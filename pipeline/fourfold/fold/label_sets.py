"""The task with a set of labels a row. Sets barely fold, so what lands is per-class counts and group totals."""

from fourfold.definition import label_key
from fourfold.engine import group_key, identifier, literal, values
from fourfold.errors import REFUSAL, InputError, shown
from fourfold.fold.labels import Column, joined_label
from fourfold.fold.pairs import SIDES
from fourfold.fold.renames import Names, distinct_texts
from fourfold.fold.task import Task


class LabelSets(Task):
    def kept_columns(self) -> str:
        sets = {side: self.as_list(side) for side in SIDES if self.roles.has(side)}
        if self.roles.truths:
            sets["actual"] = f"case when matched then {sets['actual']} end"
        listed = ", ".join(f"{value} as {side}" for side, value in sets.items())
        return f"* exclude ({', '.join(self.fold.label_keys)}), {listed}"

    def as_list(self, side: str) -> str:
        if side in self.roles.indicators:
            return self.from_indicators(side)
        holders = self.roles.holders(side)
        if len({table.type_of(side) for table in holders}) == 1 and holders[0].type_of(side).endswith("]"):
            return f"list_transform({side}, lambda label: label)" if holders[0].type_of(side)[-2] != "[" else side
        text = f"trim(fourfold_spelled({side}))"
        if any(table.source.empty_is_null for table in holders):
            text = f"coalesce({text}, '')"
        split = f"string_split({text}, {literal(self.job.separator)})"
        # Besides JSON, lists as Python writes them: ['a', 'b'].
        return f"""case
            when not starts_with({text}, '[') then {split}
            when json_valid({text}) then from_json({text}, '["varchar"]')
            else coalesce(try_cast({text} as varchar[]), {split}) end"""

    def from_indicators(self, side: str) -> str:
        """In a spreadsheet an empty cell is a 0. In typed data a NULL leaves the row's set unknown."""
        classes, flags = self.roles.indicators[side], []
        for alias in classes:
            table = self.roles.holders(alias)[0]
            bad = f"error({literal(f'{REFUSAL}{table.place(alias)} must hold only 0 and 1, but has ')} || {alias})"
            if table.is_text(alias):
                word = f"lower(trim({f'coalesce({alias}, chr(32))' if table.source.empty_is_null else alias}))"
                yes, no = f"{word} in ('1', '1.0', 'true', 'yes')", f"{word} in ('0', '0.0', 'false', 'no', '')"
                flags.append(
                    f"case when {alias} = '0' then false when {yes} then true when {no} then false else {bad} end"
                )
            else:
                flags.append(f"case when {alias} = 0 then false when {alias} = 1 then true else {bad} end")
        chosen = f"list_where({literal(list(classes.values()))}, flags)"
        return f"[case when list_count(flags) = {len(flags)} then {chosen} end for flags in [[{', '.join(flags)}]]][1]"

    def settle_labels(self) -> None:
        rows = self.read_rows(self.score_flags())
        sides = [side for side in SIDES if self.roles.has(side)]
        queries = {side: f"select unnest({side}) from {rows} where {self.evaluated}" for side in sides}
        queries |= {alias: f"select {alias} from {rows} where {self.evaluated}" for alias in self.roles.slices}
        texts = distinct_texts(self.connection, queries)
        self.settle_slices(texts)
        columns = {side: self.column(side, texts[side]) for side in sides}
        classes = {side: self.vocabulary.read(column) for side, column in columns.items()}
        actual, predicted = (set(classes.get(side, {}).values()) for side in SIDES)
        self.seen = actual | predicted
        for side, column in columns.items():
            self.refuse_other_forms(side, column)
        self.vocabulary.check_sides((self.place("actual"), self.place("predicted")), actual, predicted, lambda: 1 << 62)
        if self.roles.scores:
            self.match_scores(actual)

        # Lists of integers need not become text until they are counted.
        kinds = set(map(str, self.connection.sql(f"select {', '.join(sides)} from staged_read").types))
        is_clean = all(classes[side].get(raw) == raw for side in sides for raw in texts[side])
        as_read = is_clean and len(kinds) == 1 and not (self.job.classes or self.roles.scores)
        sets = {
            side: without_repeats(side) if as_read else self.clean_set(side, texts[side], classes[side])
            for side in sides
        }
        if "predicted" not in sets:
            flags = ", ".join(map(self.flagged, self.scored))
            sets["predicted"] = (
                f"case when not unscored then list_where({literal(list(self.scored.values()))}, [{flags}]) end"
            )
        columns_kept = [*(f"{value} as {side}" for side, value in sets.items()), *self.row_columns()]
        self.connection.execute(f"""
            create temp table staged_sets as
            select {", ".join([*columns_kept, *["matched"] * bool(self.roles.truths)])}
            from {rows}{self.renames.joins(self.roles.slices)};
            drop table staged_read""")

    def refuse_other_forms(self, side: str, column: Column) -> None:
        """Sets written in these ways would read without a fault, as something else."""
        if self.job.spelling == "exact" or side in self.roles.indicators:
            return
        if column.labels and set(map(label_key, column.labels)) <= {"0", "1"}:
            query = f"select min(len({side})) = max(len({side})) and max(len({side})) > 1 from staged_read"
            if values(self.connection, query)[0]:
                raise InputError(
                    f"{column.place} holds lists of 0 and 1 of one length, which look like one flag per class. "
                    "Give the classes themselves, a 0/1 column per class, or in Python a numpy matrix."
                )
        marked = ((label, mark) for mark in ",;|" for label in sorted(column.labels) if mark in label)
        found = joined_label(column.labels, self.seen, " ") or next(marked, None)
        if found and values(self.connection, f"select max(len({side})) < 2 from staged_read")[0]:
            raise InputError(
                f"{column.place} has the label {shown(found[0])}, which looks like several. "
                f"Add --separator '{found[1]}', or --spelling exact if it is one class."
            )

    def clean_set(self, side: str, texts: Names, classes: dict[str, str]) -> str:
        """A set that holds a --missing label is missing as a whole."""
        raws, names = list(texts), [classes.get(text or "") for text in texts.values()]
        labels = f"{side}::varchar[]"
        if raws == names:
            return f"list_distinct({labels})"
        # An enum finds a label's place by hashing, where a list or a map would search.
        self.connection.execute(f"create temp type staged_{side} as enum ({', '.join(map(literal, raws))})")
        name = f"{literal(names)}::varchar[]"
        renamed = (
            f"list_transform({labels}, lambda raw: ({name})[enum_code(try_cast(raw as staged_{side}))::bigint + 1])"
        )
        gaps = [raw for raw, text in texts.items() if text and text not in classes]
        return f"case when not list_has_any({labels}, {literal(gaps)}::varchar[]) then list_distinct({renamed}) end"

    def only_true_label(self) -> str | None:
        """An empty set is a second label: it says that a row has no class."""
        query = "select distinct actual::varchar[] from staged_sets where actual is not null limit 2"
        sets = values(self.connection, query)
        return sets[0][0] if len(sets) == 1 and len(sets[0]) == 1 else None

    def clean_groups(self) -> str:
        return "from staged_sets"

    def clean_rows(self) -> str:
        return f"from staged_sets where {self.evaluated}"

    def scores(self) -> str:
        return self.long_scores([], "list_contains(actual, class)", "null::integer")

    def folded(self) -> str:
        group, opened = group_key({name: identifier(name) for name in ["period", *self.roles.slices.values()]})
        self.connection.execute(f"""
            create temp table staged_folded as
            with keyed as not materialized (
                select {group} as grp, actual, predicted, n, coalesce(weight, n) as weight from ({self.clean_rows()})
            )
            select {opened}* exclude (grp)
            from fourfold_fold_sets('keyed', {literal(self.vocabulary.listed)}::varchar[])""")
        return "from staged_folded"


def without_repeats(labels: str) -> str:
    """Also without NULLs. On short lists this is several times faster than list_distinct."""
    return f"list_filter({labels}, lambda label, place: label is not null and list_position({labels}, label) = place)"
