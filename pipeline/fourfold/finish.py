"""What a job asks for once its rows have landed."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fourfold.analyse.gates import FAILED, Gates, check
from fourfold.engine import Row
from fourfold.errors import FourfoldError, GateError, InputError, UnavailableError, shown
from fourfold.job import Job
from fourfold.results import Results
from fourfold.run import Run

Done = TypeVar("Done")
# Exit codes, the gravest first. A model that did not land comes before a rule that failed.
GRAVITY = (4, 2, 1, 3)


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
        except InputError:
            if run.rows:
                raise
            checks.append(check(f"max-age {job.max_age}", FAILED, "no run has landed"))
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


def each_job(jobs: Sequence[Job], do: Callable[[Job], Done]) -> list[Done]:
    """One model's failure does not stop the others. In the end the gravest is raised, with every message."""
    for job in jobs:
        Gates(job)  # A fault in any model's rules stops the lot, before anything lands.
    done, failures = [], []
    for job in jobs:
        try:
            done.append(do(job))
        except FourfoldError as error:
            error.args = (f"model {shown(job.model)}: {error}",) if len(jobs) > 1 else error.args
            failures.append(error)
    if failures:
        gravest = min(failures, key=lambda error: GRAVITY.index(error.exit_code))
        gravest.args = ("\n".join(map(str, failures)),)
        if isinstance(gravest, InputError) and (done or any(isinstance(error, GateError) for error in failures)):
            raise UnavailableError(f"{gravest}\nThe other models landed.")  # Exit 2 would promise an unchanged store.
        raise gravest
    return done
