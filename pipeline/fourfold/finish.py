"""What a job asks for once its rows have landed."""

from typing import Any

from fourfold.analyse.gates import Gates
from fourfold.engine import Row
from fourfold.errors import GateError, InputError, UnavailableError
from fourfold.job import Job
from fourfold.results import Results
from fourfold.run import Run


def judge(job: Job, run: Run, results: Results[Any]) -> list[Row]:
    gates = Gates(job)
    if not gates:
        return []
    checks = [] if run.rows else gates.unjudged("no rows in the window")
    if run.rows or job.max_age:
        try:
            rules = {name: getattr(job, name) for name in ("require", "baseline", "each", "min_n")} if run.rows else {}
            checks += results.check(run.model, max_age=job.max_age, as_of=job.as_of, **rules)
        except GateError as error:
            checks += error.checks
    return checks


def publish(job: Job, run: Run, results: Results[Any], checks: list[Row]) -> None:
    """A failed rule does not hold these back: they are how people look into it."""
    try:
        if run.rows and job.export is not None:
            results.export(job.export)
        if run.rows and job.html is not None:
            results.html(job.html, checks=checks)
    except (InputError, UnavailableError) as error:
        raise UnavailableError(f"the run landed, but: {error}") from None  # Exit 2 would promise an unchanged store.
