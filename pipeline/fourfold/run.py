"""One run, from its source to its landing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass

from fourfold.analyse.gates import Gates
from fourfold.definition import History
from fourfold.engine import Connection
from fourfold.errors import InputError
from fourfold.fold.plan import plan
from fourfold.fold.query import Fold
from fourfold.fold.stage import stage
from fourfold.job import OPTIONS, Job
from fourfold.read.source import Reading, Source
from fourfold.read.sources import open_source
from fourfold.redaction import redacted
from fourfold.store.land import Origin
from fourfold.store.selection import Selection
from fourfold.store.stores import Store, open_store

# Something that shows the progress of a connection's queries while it is open.
Watcher = Callable[[Connection], AbstractContextManager[object]]
UNRECORDED = ("db", "wait", "export", "html")


@dataclass
class Run:
    store: Store
    model: str
    rows: Selection | None  # None when an empty window was allowed, and nothing landed
    notes: list[str]


def run(job: Job, watch: Watcher = nullcontext) -> Run:
    gates = Gates(job)
    with planned(job) as (store, fold, history, origin, notes), watch(store.connection):
        staged = stage(store.connection, fold, history)
        if staged is None:
            return Run(store, origin.model, None, [*notes, f"The window {fold.window} has no rows, so nothing landed."])
        with store.landing(staged, origin) as (rows, landing_notes):
            gates.resolve(rows)  # A misspelt class is bad usage, which must leave the store as it was.
    return Run(store, origin.model, rows, [*notes, *staged.notes, *landing_notes])


def show_sql(job: Job) -> str:
    """The query that a run would start with, in the dialect of its source."""
    with planned(job) as (_, fold, *_):
        return redacted(fold.roles.predictions.source.render(fold.query()))


@contextmanager
def planned(job: Job) -> Iterator[tuple[Store, Fold, History, Origin, list[str]]]:
    if job.source is None or (isinstance(job.source, list | tuple) and not job.source):
        raise InputError("there is nothing to read. Give a file, a folder, a database URL or --config FILE.")
    if job.model is not None and not job.model.strip():
        raise InputError("--model is empty.")
    store = open_store(job.db, job.wait)
    with store.staging() as connection, ExitStack() as cleanup:
        reading = Reading(job, connection, cleanup)
        source = open_source(job.source, reading)
        truths = [*(open_source(truth, reading) for truth in job.truth), *map(source.sibling, job.truth_table)]
        origin = describe_origin(job, source, truths)
        history = store.history(origin)
        yield store, plan(job, source, truths, history), history, origin, reading.notes


def describe_origin(job: Job, source: Source, truths: list[Source]) -> Origin:
    options = {name: getattr(job, name) for name, spec in OPTIONS.items() if getattr(job, name) is not spec.default}
    options |= {"truth": [redacted(truth.description) for truth in truths]} if job.truth else {}
    options |= {name: text for name, text in job.templates.items() if name in options and name != "truth"}
    recorded = {name: value for name, value in options.items() if name not in UNRECORDED}
    description = redacted(source.description)
    return Origin(job.model or source.name, job.model is not None, description, source.identity, recorded, job.replace)
