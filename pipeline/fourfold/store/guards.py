"""Refuse a run that would lose, double or mix up a model's rows."""

from datetime import datetime

from fourfold.definition import Definition
from fourfold.engine import rows
from fourfold.errors import InputError, counted, shown
from fourfold.fold.stage import Staged
from fourfold.periods import Window, floor, shift, span, spelled, zone
from fourfold.store.selection import Selection


def refuse_taken_name(current: Selection, identity: str) -> None:
    [newest] = rows(
        current.connection, f"select source, source_identity from fourfold_runs where run_id = {current.newest_run}"
    )
    if newest["source_identity"] != identity:
        raise InputError(
            f"the model {shown(current.model)} holds rows from another source ({newest['source']}). Name this one with "
            f"--model, or add --model {shown(current.model)} to supersede those rows."
        )


def refuse_other_definition(current: Selection, definition: Definition) -> None:
    if difference := current.definition.difference(definition):
        what, old, new = difference
        raise InputError(
            f"the {what} of model {shown(current.model)} is {shown(old, 200)}, but this window has {shown(new, 200)}. "
            "Leave the option out to inherit it, use another --model, or change it with a run that has no window."
        )


def refuse_lost_periods(current: Selection, staged: Staged, size_before: int) -> None:
    """The guard against tonight's file replacing the whole history."""
    old, new = current.definition, staged.definition
    if old.grain is None:
        return
    if staged.first_period is None or staged.last_period is None:
        if staged.size < size_before:
            raise InputError(
                f"this run has no --time, so its {counted(staged.size, 'row')} would supersede every period of model "
                f"{shown(current.model)} ({counted(size_before, 'row')}). "
                "Add --time and --since, or --replace if that is meant."
            )
        return
    fitting = Window(staged.first_period, shift(staged.last_period, str(new.grain), 1))
    first, end = (
        rezoned(moment, new, old) for moment in (staged.first_period, shift(staged.last_period, str(new.grain), 1))
    )
    outside = f"{staged.window.holds('period')} and not ({Window(floor(first, old.grain), end).holds('period')})"
    [lost] = rows(
        current.connection,
        "select count(distinct period) as periods, min(period) as first, max(period) as last "
        f"from {current.folded()} where {outside}",
    )
    if lost["periods"]:
        raise InputError(
            f"this run would supersede {counted(lost['periods'], 'period')} of model {shown(current.model)} "
            f"({span(lost['first'], lost['last'])}) before its first row or after its last. "
            f"Its rows fit {fitting}. Add that, or --replace if those periods should go."
        )


def rezoned(moment: datetime, source: Definition, target: Definition) -> datetime:
    if source.tz == target.tz:
        return moment
    return moment.replace(tzinfo=zone(str(source.tz))).astimezone(zone(str(target.tz))).replace(tzinfo=None)


def refuse_moved_ids(current: Selection, staged: Staged) -> None:
    if "fourfold_examples" not in staged.queries:
        return
    kept = f"from {current.beside('fourfold_examples')} where not ({staged.window.holds('period')})"
    query = f"select id, period from ({kept}) semi join ({staged.queries['fourfold_examples']}) using (id) limit 1"
    for row in rows(current.connection, query):
        raise InputError(
            f"the id {shown(row['id'])} is already current in the period {spelled(row['period'])} of model "
            f"{shown(current.model)}, so it would count twice. Widen the window to cover that period, "
            "or add the column that tells the rows apart as a second --id."
        )
