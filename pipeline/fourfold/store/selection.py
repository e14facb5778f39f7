"""Choose rows of one model, and ask the SQL macros about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from fourfold.definition import Definition, label_key, label_text
from fourfold.engine import Connection, group_key, identifier, literal, rows, values
from fourfold.errors import InputError, listing, shown, suggestion
from fourfold.job import GRAINS, Label
from fourfold.periods import Clock, Window

LABELLED = "n > 0 and (actual is not null or label_sets is not null)"


def covered(folded: str, runs: str = "true") -> str:
    """The condition that a newer run's window covers a folded row's period. This is the rule of what is current."""
    return f"""exists (
        from fourfold_runs as newer
        where newer.model = {folded}.model and newer.run_id > {folded}.run_id and {runs}
            and (newer.since is null or {folded}.period >= newer.since)
            and (newer.until is null or {folded}.period < newer.until)
    )"""


@dataclass(frozen=True)
class Selection:
    """A model's current rows in a window; or the rows of one run; or those that were current just before a run."""

    connection: Connection
    model: str
    definition: Definition
    newest_run: int
    window: Window = Window()  # noqa: RUF009
    run_id: int | None = None
    before_run: int | None = None
    condition: str = "true"  # on slice columns and the period
    table: str = "fourfold_folded"  # or a stand-in with the same columns

    @property
    def is_everything(self) -> bool:
        """Whether the views and the score cache hold just these rows."""
        return self == replace(
            self, window=Window(), run_id=self.run_id and self.newest_run, before_run=None, condition="true"
        )

    def folded(self) -> str:
        if self.run_id is not None:
            chosen = f"run_id = {self.run_id}"
        elif self.before_run is not None:
            chosen = (
                f"run_id < {self.before_run} and not {covered('fourfold_folded', f'newer.run_id < {self.before_run}')}"
            )
        else:
            chosen = "not superseded"
        return f"(from {self.table} where {self.scope} and {chosen})"

    @property
    def scope(self) -> str:
        return f"model = {literal(self.model)} and {self.window.holds('period')} and {self.condition}"

    def beside(self, table: str) -> str:
        """The rows of fourfold_scores or fourfold_examples that belong to the folded ones."""
        own = f"{table} as landed where {self.scope}"
        if self.run_id is not None:
            return f"(from {own} and run_id = {self.run_id})"
        if self.definition.grain is None and self.before_run is None:
            return f"(from {own} and run_id = {self.newest_run})"
        same = "kept.run_id = landed.run_id and kept.period is not distinct from landed.period"
        return (
            f"(from {own} and exists (from (select distinct run_id, period from {self.folded()}) as kept where {same}))"
        )

    def within(
        self, since: str | date | None, until: str | date | None, as_of: str | date | None = None
    ) -> "Selection":
        grain, tz = self.definition.grain, self.definition.tz
        if grain and tz and (since or until or as_of):
            stated = Clock(tz, as_of).window(since, until, grain)
            return replace(
                self,
                window=Window(
                    stated.since or self.window.since,
                    self.window.until if self.window.until and not until else stated.until,
                ),
            )
        if since or until:
            raise InputError(f"model {shown(self.model)} has no periods, so no window applies. Run it with --time.")
        return self

    def keys(self, by: str | Sequence[str], flag: str = "--by") -> dict[str, str]:
        """The SQL for each thing to group by: a slice column, `period`, or a coarser grain."""
        grain, keys = self.definition.grain, {}
        grains = [g for g in GRAINS[GRAINS.index(grain) :] if grain != "week" or g == "week"] if grain else []
        for name in [by] if isinstance(by, str) else by:
            column, word = self.definition.find_slice(name), name.strip().lower()
            if word == "period" and grain:
                keys["period"] = "period"
            elif column:
                keys[column] = identifier(column)
            elif word in grains:
                keys["period"] = f"date_trunc({literal(word)}, period)::timestamp"
            else:
                choices = [*self.definition.slices, *["period"] * bool(grain), *grains]
                raise InputError(
                    f"{flag} {shown(name)}: model {shown(self.model)} can be grouped by {listing(choices)}."
                    f"{suggestion(name, choices)} Slices come from run --by, and periods from run --time and --grain."
                )
        return keys

    def ask(self, macro: str, keys: dict[str, str], *arguments: float) -> str:
        """A query for one of the macros in sql/3_metrics, with a column for the model and for each key."""
        group, opened = group_key(keys)
        chosen = "fourfold_keyed"
        stored_keys = [*map(identifier, self.definition.slices), *["period"] * bool(self.definition.grain)]
        if not set(stored_keys) <= set(keys.values()):
            chosen = "fourfold_merged('fourfold_keyed')"
        call = ", ".join(["'fourfold_chosen'", *map(literal, arguments)])
        return f"""
            with fourfold_keyed as not materialized (select *, {group} as grp from {self.folded()}),
            fourfold_chosen as not materialized (select *, {self.definition.weighted} as weighted from {chosen})
            select model, {opened}* exclude (model, grp) from {macro}({call})"""

    def labels(self, ever: bool = False) -> set[str]:
        """The labels in these rows, or in any run of the model."""
        folded = f"(from fourfold_folded where model = {literal(self.model)})" if ever else self.folded()
        if self.definition.multilabel:
            query = f"select distinct unnest(label_sets.classes).class from {folded}"
        else:
            query = f"select distinct actual from {folded} union select distinct predicted from {folded}"
        return set(values(self.connection, query)) - {None}

    def find_class(self, name: Label, flag: str) -> str:
        """The class that a user's spelling means."""
        text, known = label_text(name), self.labels(ever=True) | {*self.definition.classes, *self.definition.scored}
        near = sorted(label for label in known if label_key(label) == label_key(text))
        if text in known or len(near) == 1:
            return text if text in known else near[0]
        raise InputError(
            f"{flag}: model {shown(self.model)} has never had a class {shown(text)}. "
            f"Its classes are: {listing(sorted(known), 20)}.{suggestion(text, known)}"
        )

    def size(self, labelled: bool = False) -> int:
        return int(
            values(
                self.connection,
                f"select coalesce(sum(n), 0) from {self.folded()} where {LABELLED if labelled else 'true'}",
            )[0]
        )


def all_models(connection: Connection, only: str | None = None) -> list[Selection]:
    condition = "true" if only is None else f"model = {literal(only)}"
    query = f"""
        select model, arg_max(definition, run_id) as definition, max(run_id) as run_id
        from fourfold_runs where {condition} group by model order by model"""
    found = rows(connection, query)
    return [
        Selection(connection, row["model"], Definition.from_json(row["definition"]), row["run_id"]) for row in found
    ]


def choose_model(connection: Connection, name: str | None, place: str) -> Selection:
    found = all_models(connection, name)
    if len(found) == 1:
        return found[0]
    names = [selection.model for selection in all_models(connection)]
    if not names:
        raise InputError(f"{place} holds no model yet. Land one with fourfold run.")
    if name is None:
        raise InputError(f"{place} holds several models. Name one: {listing(names)}.")
    raise InputError(f"{place} has no model {shown(name)}. Its models are: {listing(names)}.{suggestion(name, names)}")
