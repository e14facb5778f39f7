"""The Python API: `evaluate` and `open`, whose results are polars frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

import polars as pl
from duckdb.sqltypes import INTERVAL

from fourfold import finish, run
from fourfold.config import read_jobs
from fourfold.engine import Connection, Row, identifier, run_often
from fourfold.errors import InputError, listing
from fourfold.job import BrokenJob, Job, Location, default_store
from fourfold.metrics import counts, scores
from fourfold.read.sequences import by_class, is_matrix, is_one_hot_beside_probabilities
from fourfold.redaction import redacted
from fourfold.results import Names, Results, When
from fourfold.store.grouping import Grouping
from fourfold.store.models import read_models
from fourfold.store.selection import Selection
from fourfold.store.stores import FileStore

Options = ParamSpec("Options")
Returned = TypeVar("Returned")
VALUE_OPTIONS = ("actual", "predicted", "score", "top_score", "weight", "count")
PLAIN_TYPES = {"VARCHAR": pl.String, "BIGINT": pl.Int64, "DOUBLE": pl.Float64}


def fetch_frame(connection: Connection, query: str) -> pl.DataFrame:
    relation = connection.sql(query)
    spans = [place for place, kind in enumerate(relation.types) if kind == INTERVAL]
    if not spans:
        return pl.DataFrame(relation)
    # polars cannot take Arrow's intervals, so they cross as microseconds.
    columns = [
        f"{'epoch_us' if place in spans else ''}(#{place + 1}) as {identifier(name)}"
        for place, name in enumerate(relation.columns)
    ]
    return pl.DataFrame(relation.project(", ".join(columns))).with_columns(pl.nth(spans).cast(pl.Duration("us")))


def fetch_few_rows(connection: Connection, query: str) -> pl.DataFrame:
    """A relation is planned twice, which for a few rows takes longer than handing them over one by one."""
    result = run_often(connection, query)
    schema = {name: PLAIN_TYPES[str(kind)] for name, kind, *_ in result.description}
    return pl.DataFrame(result.fetchall(), schema, orient="row")


class Result(Results[pl.DataFrame]):
    """From `evaluate`, the rows of that run. From `open`, the current rows of every model unless one is named.

    `by` takes slice columns, `period`, or a coarser grain.
    """

    notes: tuple[str, ...] = ()  # what `fourfold run` would print on standard error
    checks: tuple[Row, ...] = ()  # the verdicts on `require`

    def _frame(
        self,
        query: Callable[[Selection, Grouping], str],
        model: str | None,
        by: Names,
        since: When,
        until: When,
        fetch: Callable[[Connection, str], pl.DataFrame] = fetch_frame,
        of_scores: bool = False,
    ) -> pl.DataFrame:
        with self._store.reading() as connection:
            if model is None and self._run:
                selection = self._own(connection).within(since, until)
            elif model is None and not (by or since or until) and (models := read_models(connection)):
                if of_scores:
                    models = [one for one in models if one.definition.scored] or models
                selection = Selection(connection, models)
            else:
                selection = self._select(connection, model, since, until)
            return fetch(connection, query(selection if of_scores else selection.predicted(), selection.grouping(by)))

    def summary(
        self,
        model: str | None = None,
        *,
        by: Names = (),
        since: When = None,
        until: When = None,
        beta: float | None = None,
    ) -> pl.DataFrame:
        beta, fetch = self._beta(beta), fetch_frame if by else fetch_few_rows
        return self._frame(lambda one, grouping: counts.summary(one, grouping, beta), model, by, since, until, fetch)

    def class_metrics(
        self,
        model: str | None = None,
        *,
        by: Names = (),
        since: When = None,
        until: When = None,
        beta: float | None = None,
    ) -> pl.DataFrame:
        beta = self._beta(beta)
        return self._frame(lambda one, grouping: counts.class_metrics(one, grouping, beta), model, by, since, until)

    def class_counts(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        return self._frame(counts.class_counts, model, by, since, until)

    def class_intervals(
        self,
        model: str | None = None,
        *,
        by: Names = (),
        since: When = None,
        until: When = None,
        confidence: float = 0.95,
    ) -> pl.DataFrame:
        return self._frame(
            lambda one, grouping: counts.class_intervals(one, grouping, confidence), model, by, since, until
        )

    def confusion_matrix(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        """One row per label pair that occurred."""
        return self._frame(counts.confusion_matrix, model, by, since, until)

    def score_metrics(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        return self._frame(scores.score_metrics, model, by, since, until, of_scores=True)

    def score_summary(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        return self._frame(scores.score_summary, model, by, since, until, of_scores=True)

    def threshold_metrics(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        with self._selected(model, since, until) as selection:
            return fetch_frame(selection.connection, scores.threshold_metrics(selection, selection.grouping(by)))

    def calibration(
        self, model: str | None = None, *, by: Names = (), since: When = None, until: When = None
    ) -> pl.DataFrame:
        with self._selected(model, since, until) as selection:
            return fetch_frame(selection.connection, scores.calibration(selection, selection.grouping(by)))

    def intervals(
        self,
        model: str | None = None,
        *,
        by: Names = (),
        since: When = None,
        until: When = None,
        confidence: float = 0.95,
        seed: int = 0,
    ) -> pl.DataFrame:
        """The intervals of `report --ci` for the model or each group as a whole, and for each class's ROC AUC."""
        from fourfold.analyse.intervals import COLUMNS, model_intervals

        with self._selected(model, since, until) as selection:
            grouping = selection.grouping(by)
            found = model_intervals(selection, confidence, abs(seed), grouping)
        keys = {name: datetime if name == "period" else str for name in grouping.beside(COLUMNS).names}
        return pl.DataFrame(found, schema=keys | COLUMNS)

    def __str__(self) -> str:
        from fourfold.present.layout import as_text
        from fourfold.present.report_text import overview_blocks, report_blocks

        if self._run is None:
            return str(self.summary())
        reports = self.reports()
        blocks = list(overview_blocks(reports)) if len(reports) > 1 else []
        return as_text(blocks + [block for one in reports for block in report_blocks(one, columns=100)], colour=False)

    def __repr__(self) -> str:
        models = f"of {listing((repr(model.name) for model in self._run.models), 5)} " if self._run else ""
        return f"<fourfold.Result {models}in {self._store.place}>"

    def _repr_html_(self) -> str:
        from fourfold.present.html import embedded

        return embedded(self.html()) if self._run and not self._run.has_several else self.summary()._repr_html_()


def takes_job(describe: Callable[Options, Job]) -> Callable[[Callable[[Job], Returned]], Callable[Options, Returned]]:
    """Give a function of a Job the signature of Job itself, for callers, editors and type checkers alike."""

    def decorate(function: Callable[[Job], Returned]) -> Callable[Options, Returned]:
        def call(*args: Options.args, **kwargs: Options.kwargs) -> Returned:
            return function(describe(*args, **kwargs))

        call.__name__, call.__qualname__, call.__doc__ = function.__name__, function.__qualname__, function.__doc__
        call.__wrapped__ = describe  # type: ignore[attr-defined]
        return call

    return decorate


@takes_job(Job)
def evaluate(job: Job) -> Result:
    """Land predictions, in memory unless `db` is given. The options are those of `fourfold run`.

    The source is a path, a URL, a frame or a relation. With no source, `actual`, `predicted`, `score`, `weight`
    and `count` take the values themselves. With `require`, it raises RuleFailedError or NotJudgedError unless
    every rule passes; the run lands all the same.
    """
    return perform([with_source(job)])[0]


def evaluate_config(path: Location, **overrides: Any) -> list[Result]:
    """Run each model of a TOML file, as `fourfold run --config` does."""
    return perform(read_jobs(path, overrides))


def perform(jobs: Sequence[Job | BrokenJob]) -> list[Result]:
    outcomes = finish.perform(jobs, lambda job, landed: Result(landed.store, fetch_frame, landed.rows, job.beta))
    finish.raise_gravest(outcomes)
    results = list(dict.fromkeys(outcome.results for outcome in outcomes if outcome.results))
    for result in results:
        own = [outcome for outcome in outcomes if outcome.results is result]
        result.notes, result.checks = tuple(map(redacted, own[0].notes)), tuple(finish.all_checks(own))
    return results


@takes_job(Job)
def show_sql(job: Job) -> str:
    """The query that `evaluate` would send to the source. Reads no rows."""
    return run.show_sql(with_source(job))


def open(db: Location | None = None, *, wait: float = 60.0) -> Result:
    """The results in a store. Each call reads its latest state, and holds the file no longer than that takes."""
    store = FileStore(db or default_store(), wait)
    with store.reading():
        return Result(store, fetch_frame)


def with_source(job: Job) -> Job:
    """Gather sequences into a source. A frame has a column named for each class; a matrix has them in order."""
    if job.source is not None:
        return job
    given = {name: getattr(job, name) for name in VALUE_OPTIONS if getattr(job, name) is not None}
    if "actual" not in given or any(isinstance(values, str | Mapping) for values in given.values()):
        raise InputError("give a source, or the labels themselves, as in evaluate(actual=y_true, predicted=y_pred).")
    columns, options = {}, dict[str, Any]()
    for name, values in given.items():
        if not is_matrix(values):
            columns[name], options[name] = values, name
            continue
        columns |= {f"{name}_{label}": column for label, column in by_class(values, job.classes).items()}
        options |= {"score": None, "scores": "score_*"} if name == "score" else {name: f"{name}_*"}
        if name != "score" and job.multilabel is None and not is_one_hot_beside_probabilities(given):
            options["multilabel"] = True
    return replace(job, source=columns, **options)
