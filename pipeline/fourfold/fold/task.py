"""What the two kinds of task share: from the rows that were read to the rows that land."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from fourfold.definition import History, label_key, name_key
from fourfold.engine import Connection, identifier, literal
from fourfold.errors import InputError, listing, shown
from fourfold.fold.binary import Sides
from fourfold.fold.labels import Column, Vocabulary, refuse_too_many
from fourfold.fold.query import Fold
from fourfold.fold.renames import Names, Renames

# Up to here each class gets a query of its own, which reads one column. Beyond, planning those costs too much.
FEW_SCORED_CLASSES = 24


class Task(ABC):
    def __init__(self, connection: Connection, fold: Fold, history: History) -> None:
        self.connection, self.fold, self.history = connection, fold, history
        self.job, self.roles = fold.job, fold.roles
        self.vocabulary = Vocabulary(fold.job, history.labels)
        self.renames = Renames(connection)
        self.scored: dict[str, str] = {}  # the class of each score column
        self.sides: Sides | None = None
        self.seen: set[str] = set()

    @abstractmethod
    def kept_columns(self) -> str:
        """The select list that is kept of the fold's result."""

    @abstractmethod
    def settle_labels(self) -> None:
        """Decide what each label and slice value means, or refuse."""

    @abstractmethod
    def clean_groups(self) -> str:
        """Rows or groups with a clean `actual`, and the flags of `score_flags`."""

    @abstractmethod
    def folded(self) -> str:
        """The rows for fourfold_folded."""

    @abstractmethod
    def clean_rows(self) -> str:
        """The rows that were read, with a clean `actual` and `predicted`."""

    @abstractmethod
    def scores(self) -> str:
        """The rows for fourfold_scores."""

    @abstractmethod
    def only_true_label(self) -> str | None:
        """The label of the truth sources, if they hold just one."""

    def read_rows(self, extra: Mapping[str, str]) -> str:
        return self.completed("staged_read", self.fold.counted or self.fold.folds_at_source, extra)

    def completed(self, table: str, counted: bool, extra: Mapping[str, str]) -> str:
        """The table with every column that later steps expect. Constants are cheaper here than in the table."""
        fold, columns = self.fold, ["*"]
        if not counted:
            columns.append("1::bigint as n")
        if not fold.weighted:
            columns.append("n::double as weight")
        if not self.roles.has("time"):
            columns.append("null::timestamp as period")
        columns += [f"{value} as {alias}" for alias, value in extra.items()]
        return f"(select {', '.join(columns)} from {table})"

    def score_flags(self) -> dict[str, str]:
        if not self.roles.scores:
            return {}
        flags = {"unscored": " or ".join(f"{alias} is null" for alias in self.roles.scores)}
        inherited = self.fold.window and self.history.definition and self.history.definition.probabilities
        if self.fold.threshold is not None and (self.job.threshold is None or inherited):
            flags["outside"] = " or ".join(f"{alias} not between 0 and 1" for alias in self.roles.scores)
        return flags

    def flagged(self, alias: str) -> str:
        """A float32 score of 0.7 is below the double 0.7, so the threshold takes the column's precision."""
        threshold = literal(self.fold.threshold)
        if self.roles.predictions.type_of(alias) == "FLOAT" and self.job.score_digits is None:
            threshold = f"coalesce(try_cast({threshold} as float), {threshold})"
        return f"{alias} >= {threshold}"

    @property
    def evaluated(self) -> str:
        """The condition that a row lands."""
        return "n > 0" + " and period is not null" * self.roles.has("time")

    def slices(self) -> list[str]:
        return [f"{self.renames.value(alias)} as {identifier(name)}" for alias, name in self.roles.slices.items()]

    def settle_slices(self, texts: Mapping[str, Names]) -> None:
        for alias in self.roles.slices:
            place = self.roles.holders(alias)[0].place(alias)
            refuse_too_many(place, len(texts[alias]), "slices")
            known = self.history.slices.get(name_key(self.roles.slices[alias]), ()) if self.fold.window else ()
            slices = self.vocabulary.read_slices(Column(place, set(filter(None, texts[alias].values()))), known)
            self.renames.add(alias, {raw: slices.get(text or "") for raw, text in texts[alias].items()})

    def place(self, side: str) -> str:
        holders = self.roles.holders(self.roles.label_aliases(side)[0])
        if side in self.roles.indicators or not holders:
            return f"the {side} columns of {self.roles.predictions.source.description}"
        return " or ".join(table.place(side) for table in holders)

    def column(self, side: str, texts: Names) -> Column:
        refuse_too_many(self.place(side), len(texts), "classes")
        return Column(self.place(side), dict.fromkeys(filter(None, texts.values())))

    def match_scores(self, actual: Collection[str]) -> None:
        """Give each column of --scores its class, by name."""
        names = self.roles.scores
        keys = set(map(label_key, names.values()))
        loose = {name_key(label): label for label in actual if label_key(label) not in keys}
        self.scored = {alias: self.vocabulary.spell(loose.get(name_key(name), name)) for alias, name in names.items()}
        if len(set(self.scored.values())) < len(names):
            raise InputError(f"--scores gives one class two columns: {listing(names.values())}.")
        if lacking := sorted(set(actual) - set(self.scored.values())):
            raise InputError(
                f"--scores has no column for the actual class {shown(lacking[0])}. It has columns for: "
                f"{listing(names.values())}. If their names have a prefix, give a pattern such as 'prob_*'."
            )

    def long_scores(self, steps: list[str], is_positive: str, class_rank: str) -> str:
        """One row per labelled example and column of --scores.

        `steps` add columns to each example in turn. The two expressions see those, `class` and `fourfold_place`.
        """
        kept = ", ".join(["period", *map(identifier, self.roles.slices.values()), "n", "weight"])
        examples = f"select {kept}, actual, {', '.join(self.scored)} from ({self.clean_rows()})"
        examples += " where actual is not null and not unscored"
        for column in steps:
            examples = f"select *, {column} from ({examples})"
        self.connection.execute(f"create temp table staged_scores as {examples}")
        long = f"""
            select *, fourfold_vector[fourfold_place] as score
            from (select *, [{", ".join(self.scored)}] as fourfold_vector from staged_scores),
                unnest({literal(list(self.scored.values()))}) with ordinality as _(class, fourfold_place)"""
        if len(self.scored) <= FEW_SCORED_CLASSES:
            long = " union all ".join(
                f"select *, {literal(name)} as class, {place} as fourfold_place, {alias} as score from staged_scores"
                for place, (alias, name) in enumerate(self.scored.items(), 1)
            )
        return f"select {kept}, class, {is_positive} as is_positive, score, {class_rank} as class_rank from ({long})"

    def examples(self) -> str:
        """The rows for fourfold_examples."""
        ids = self.roles.ids
        texts = ", ".join(f"{alias}::varchar" for alias in ids)
        text = "to_json(list_sort({0}::varchar[]))::varchar as {0}" if self.job.multilabel else "{0}"
        columns = [
            f"{texts} as id" if len(ids) == 1 else f"to_json([{texts}])::varchar as id",
            "period", text.format("actual"), text.format("predicted"), "n", "coalesce(weight, n) as weight",
            *map(identifier, [*self.roles.slices.values(), *self.roles.carried.values()]),
        ]  # fmt: skip
        if "score" in self.scored:
            columns.append("score")
        elif self.scored:
            columns.append(f"map({literal(list(self.scored.values()))}, [{', '.join(self.scored)}]) as scores")
            if not self.job.multilabel:
                columns.append("scores[predicted] as score")
        return f"select {', '.join(columns)} from ({self.clean_rows()})"

    def row_columns(self) -> list[str]:
        """What `clean_rows` has besides the labels."""
        ids = self.roles.ids if self.fold.keeps_rows else []
        carried = [f"{alias}::varchar as {identifier(name)}" for alias, name in self.roles.carried.items()]
        return ["period", "n", "weight", *self.slices(), *ids, *carried, *self.scored, *self.score_flags()]
