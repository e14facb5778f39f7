"""What a windowed run takes over from its model, so that its periods mean what the others do."""

from collections.abc import Sequence
from dataclasses import replace

from fourfold.definition import History
from fourfold.errors import InputError, listing, shown
from fourfold.job import Job, flag
from fourfold.read.columns import matching
from fourfold.read.source import Source

COLUMNS = ("actual", "predicted", "count", "id", "time", "by", "weight", "score", "scores")
INHERITED = (*COLUMNS, "spelling", "missing", "separator", "missing_scores")
# A model keeps its meaning without these.
OPTIONAL_COLUMNS = ("count", "id")


def inherit(job: Job, history: History, sources: Sequence[Source]) -> Job:
    definition = history.definition
    assert definition
    refuse_dropped_options(job, history)
    options = dict(definition.options)
    if job.score is not None or job.scores:
        options = {name: value for name, value in options.items() if name not in ("score", "scores")}
    if definition.threshold is not None:  # Its predictions come from scores.
        options.pop("predicted", None)
    for name in COLUMNS:
        if name in options and getattr(job, name) in (None, ()):
            refuse_missing_column(name, options[name], sources)
    threshold = definition.threshold if job.predicted is None else None
    return replace(definition, options=options, threshold=threshold).inherited_by(job)


def refuse_dropped_options(job: Job, history: History) -> None:
    """These change from night to night, so they are not inherited. Without them, other rows would land."""
    if "where" in history.stated and job.where is None:
        raise InputError(
            f"this model was landed with --where {shown(history.stated['where'], 200)}, which a window does not "
            "inherit. Give it again, or --where 1=1 if this source needs no filter."
        )
    for name in ("truth", "truth_table"):
        if history.stated.get(name) and not (job.truth or job.truth_table):
            raise InputError(
                f"this model was landed with {flag(name)} {listing(history.stated[name])}, which a window does not "
                f"inherit. Give it again. If the labels are now in the source itself, name that as {flag(name)} too."
            )


def refuse_missing_column(option: str, names: str | list[str], sources: Sequence[Source]) -> None:
    for name in [names] if isinstance(names, str) else names:
        if "*" not in name and not any(matching(name, source.columns) for source in sources):
            none = f", or {flag(option)} '' if it has none" if option in OPTIONAL_COLUMNS else ""
            raise InputError(
                f"this model was landed with {flag(option)} {shown(name)}, but {sources[0].description} has no such "
                f"column. Its columns are: {listing(sources[0].columns)}. Name its new one with {flag(option)}{none}."
            )
