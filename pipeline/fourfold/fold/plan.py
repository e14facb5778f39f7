"""From a job and its sources to the fold that serves it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fourfold.definition import History
from fourfold.errors import InputError, shown
from fourfold.fold.inherit import inherit
from fourfold.fold.query import Fold
from fourfold.fold.roles import assign_roles
from fourfold.fold.truth import Join
from fourfold.job import Job, flag
from fourfold.periods import Clock, Window, zone
from fourfold.read.source import Source

# An option, and the options of which it needs one.
NEEDS = {
    "truth": ("id",),
    "truth_table": ("id",),
    "truth_time": ("truth", "truth_table"),
    "carry": ("id",),
    "keep_rows": ("id",),
    "threshold": ("score", "scores"),
    "score_digits": ("score", "scores"),
    "grain": ("time",),
    "tz": ("time", "truth_time"),
    "time_format": ("time", "truth_time"),
    "since": ("time",),
    "until": ("time",),
    "as_of": ("time", "max_age"),
}
CLASHES = (("score", "scores"), ("multilabel", "score"), ("multilabel", "positive"), ("scores", "positive"))


def plan(job: Job, source: Source, truths: Sequence[Source], history: History) -> Fold:
    if history.definition and (job.since or job.until or (job.as_of and (job.time or history.definition.grain))):
        job = inherit(job, history, [source, *truths])
    # An empty name is how a windowed run says that an inherited column no longer applies.
    job = replace(
        job, count=None if isinstance(job.count, str) and not job.count else job.count, id=tuple(filter(None, job.id))
    )
    if problem := next(problems(job, source, truths), None):
        raise InputError(problem)
    window = Window()
    if job.time is not None:
        job = replace(job, grain=job.grain or "day", tz=str(zone(job.tz or "UTC")))
        window = Clock(str(job.tz), job.as_of).window(job.since, job.until, str(job.grain))
    elif job.tz:
        zone(job.tz)
    roles = assign_roles(job, source, truths)
    return Fold(job, roles, window, Join(roles), job.time_format)


def problems(job: Job, source: Source, truths: Sequence[Source]) -> Iterator[str]:
    def given(name: str) -> bool:
        value = getattr(job, name)
        return value is not None and value != () and (value is not False or name == "positive")

    for name in ("actual", "predicted", "weight", "count", "score"):
        if given(name) and not isinstance(getattr(job, name), str):
            yield f"with a source, {name} names a column; it is {shown(getattr(job, name))}."
    for name, others in NEEDS.items():
        if given(name) and not any(map(given, others)):
            yield f"{flag(name)} needs {' or '.join(map(flag, others))}."
    for one, other in CLASHES:
        if given(one) and given(other):
            yield (
                f"{flag(one)} and {flag(other)} cannot be used together. "
                "For one positive class use --score; for several, --scores."
            )
    if given("threshold") and job.scores and not job.multilabel:
        yield "--threshold does not apply to --scores, where the highest score wins. For one class use --score."
    if given("score_digits") and not 0 <= (job.score_digits or 0) <= 15:
        yield "--score-digits must be from 0 to 15."
    if not job.separator:
        yield "--separator is empty."
    if job.truth and any(other.remote for other in (source, *truths)):
        yield "--truth joins files and frames. For a database, keep the truth there too and name it with --truth-table."
    if job.carry and source.remote and not job.keep_rows:
        yield "--carry needs --keep-rows when the source is a database."
