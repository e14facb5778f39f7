"""Line up the rows of two models by id."""

from collections.abc import Sequence
from dataclasses import replace

from fourfold.definition import label_key
from fourfold.engine import group_key, identifier, literal, rows, values
from fourfold.errors import InputError, shown
from fourfold.periods import Window
from fourfold.store.selection import Selection


def has_rows(selection: Selection) -> bool:
    """Whether every run in the selection landed its rows."""
    runs = "select distinct run_id from {}".format
    query = f"select count(*) from ({runs(selection.folded())} except {runs(selection.beside('fourfold_examples'))})"
    return values(selection.connection, query) == [0]


def require_rows(selection: Selection) -> None:
    if not has_rows(selection):
        raise InputError(
            f"model {shown(selection.model)} has counts but not all of its rows. "
            "Run it with --id COL, and from a database with --keep-rows too."
        )


def require_same_kind(baseline: Selection, candidate: Selection) -> None:
    one, other = baseline.definition, candidate.definition
    positives = {label_key(definition.positive) for definition in (one, other) if definition.positive is not None}
    if one.multilabel != other.multilabel or len(positives) > 1:
        difference = (
            "one is multi-label"
            if len(positives) < 2
            else f"their positive classes are {one.positive} and {other.positive}"
        )
        raise InputError(f"{shown(baseline.model)} and {shown(candidate.model)} are of different kinds: {difference}.")


def spellings(baseline: Selection, candidate: Selection) -> dict[str, str]:
    """The candidate's spelling of each class that the baseline spells in a near way."""
    theirs, mine = baseline.labels(), candidate.labels()
    if "exact" in (selection.definition.options.get("spelling") for selection in (baseline, candidate)):
        return {}
    by_key = {label_key(label): label for label in mine - theirs}
    near = {label: by_key[label_key(label)] for label in theirs - mine if label_key(label) in by_key}
    positives = baseline.definition.positive, candidate.definition.positive
    if positives[0] and positives[1]:  # One may call `ok` what the other calls `not fraud`.
        near |= {one: other for one in theirs - {positives[0]} for other in mine - {positives[1]} if one != other}
    return near


class Pairing:
    """Creating it fills the table `shared` with the examples that both models have a label for."""

    shared = "fourfold_shared"

    def __init__(self, baseline: Selection, candidate: Selection) -> None:
        require_same_kind(baseline, candidate)
        self.baseline, self.candidate, self.connection = baseline, candidate, candidate.connection
        self.spellings = spellings(baseline, candidate)
        slices = {name.lower(): f"b.{identifier(name)}" for name in baseline.definition.slices}
        slices |= {name.lower(): f"c.{identifier(name)}" for name in candidate.definition.slices}
        self.connection.execute(f"""
            create or replace temp table {self.shared} as
            select id, c.n, b.n as baseline_n, b.actual as baseline_actual, c.actual as candidate_actual,
                b.predicted as baseline_predicted, c.predicted as candidate_predicted,
                b.weight as baseline_weight, c.weight as candidate_weight,
                b.score as baseline_score, c.score as candidate_score,
                b.actual is not distinct from b.predicted as baseline_right,
                c.actual is not distinct from c.predicted as candidate_right,
                {", ".join(["coalesce(c.period, b.period) as period", *slices.values()])}
            from {baseline.beside("fourfold_examples")} as b
            join {candidate.beside("fourfold_examples")} as c using (id)
            where b.actual is not null and c.actual is not null""")
        self.check()

    def respelled(self, column: str) -> str:
        if not self.spellings:
            return column
        names = f"map({literal(list(self.spellings))}, {literal(list(self.spellings.values()))})"
        if not self.candidate.definition.multilabel:
            return f"coalesce({names}[{column}], {column})"
        labels = (
            f"""list_transform(from_json({column}, '["varchar"]'), lambda label: coalesce({names}[label], label))"""
        )
        return f"to_json(list_sort({labels}))::varchar"

    def check(self) -> None:
        names = f"{shown(self.baseline.model)} and {shown(self.candidate.model)}"
        if not rows(self.connection, f"from {self.shared} limit 1"):
            raise InputError(f"{names} share no labelled id, so there is nothing to pair.")
        differs = f"{self.respelled('baseline_actual')} <> candidate_actual"
        query = f"""
            select *, {differs} as differs, count(*) over () as ids
            from {self.shared} where differs or n <> baseline_n"""
        for row in rows(self.connection, f"{query} order by id limit 1"):
            one, other = (
                (row["baseline_actual"], row["candidate_actual"]) if row["differs"] else (row["baseline_n"], row["n"])
            )
            raise InputError(
                f"{names} have different truth for {row['ids']:,} of their shared ids: {shown(row['id'])} has the "
                f"{'label' if row['differs'] else 'count'} {shown(one)} in one and {shown(other)} in the other. "
                "Run both on the same truth."
            )

    def side(self, name: str, slices: Sequence[str]) -> Selection:
        """One model on the shared examples, folded by period and these slices."""
        selection: Selection = getattr(self, name)
        definition, listed = selection.definition, selection.definition.classes
        group, opened = group_key({column: identifier(column) for column in ["period", *slices]})
        if definition.multilabel:
            sets = ", ".join(
                f"""from_json({name}_{side}, '["varchar"]') as {side}""" for side in ("actual", "predicted")
            )
            folded = f"""
                with sets as (select {group} as grp, {sets}, n, {name}_weight as weight from {self.shared})
                from fourfold_fold_sets('sets', {literal(listed)}::varchar[])"""
        else:
            folded = f"""
                select {group} as grp, {name}_actual as actual, {name}_predicted as predicted,
                    sum(n)::bigint as n, sum({name}_weight) as weight
                from {self.shared} group by all"""
        listed_by = selection.newest_run if listed else "null::bigint"
        self.connection.execute(f"""
            create or replace temp table fourfold_{name} as
            select label_sets from fourfold_folded where false union all by name
            select {literal(selection.model)} as model, {opened}* exclude (grp),
                {listed_by} as listed_by, false as superseded
            from ({folded})""")
        return replace(selection, table=f"fourfold_{name}", window=Window(), run_id=None)
