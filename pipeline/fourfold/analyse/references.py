"""The rows that `previous` and `baseline` mean in a rule: like against like, or nothing."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from fourfold.definition import Definition
from fourfold.engine import identifier, literal, rows, values
from fourfold.job import GRAINS
from fourfold.periods import Window, floor, shift
from fourfold.store.selection import LABELLED, Selection


def previous(selection: Selection) -> Selection | None:
    """The window of the same length before this one; with no start to it, the model just before its newest run."""
    window, grain = selection.window, selection.definition.grain
    if not (window.since and grain):
        return before_newest_run(selection)
    [last] = values(selection.connection, f"select max(period) from {selection.folded()}")
    until = window.until or shift(last or window.since, grain, 1)
    earlier = Window(Window(window.since, until).move_back(window.since, grain), window.since)
    return replace(selection, run_id=None, window=earlier)


def before_newest_run(selection: Selection) -> Selection | None:
    """A retry is judged as its first attempt was, so runs that landed the same are passed over if any came before."""
    runs = rows(
        selection.connection,
        "select run_id, definition, size_before from fourfold_runs where model = ? and run_id <= ? order by 1 desc",
        [selection.model, selection.run_id or selection.newest_run],
    )
    landed, first = fingerprint(selection, runs[0]["run_id"]), 0
    while first + 1 < len(runs) and fingerprint(selection, runs[first + 1]["run_id"]) == landed:
        first += 1
    if not runs[first]["size_before"]:
        first = 0
    before = replace(selection, run_id=None, before_run=runs[first]["run_id"])
    is_whole = replace(before, window=Window()).size() == runs[first]["size_before"]  # `prune` may have taken part.
    if first + 1 == len(runs) or not is_whole:
        return None
    return replace(before, definition=Definition.from_json(runs[first + 1]["definition"]))


def fingerprint(selection: Selection, run_id: int) -> list[object]:
    """Equal for runs with the same counts and scores. Sums of weights are rounded, as their last digits vary."""
    keys = ", ".join(["period", *map(identifier, selection.definition.slices), "n", "try_cast(weight as float)"])
    sets = "list_sort([(c.class, c.n_tp, c.n_fp, c.n_fn) for c in label_sets.classes])"
    hashed = {"fourfold_folded": f"actual, predicted, label_sets.n_exact, {sets}"}
    if selection.definition.scored:
        hashed["fourfold_scores"] = "class, is_positive, score"
    return [
        values(selection.connection, f"select sum(hash({keys}, {columns})) from {table} where run_id = {run_id}")
        for table, columns in hashed.items()
    ]


def on_shared_periods(one: Selection, other: Selection) -> tuple[Selection, Selection] | None:
    """Both models on the periods in which both have labelled rows. Two models without periods are taken whole."""
    grains = [selection.definition.grain for selection in (one, other)]
    if not any(grains):
        return one, other
    if not (grains[0] and grains[1]) or one.definition.tz != other.definition.tz:
        return None
    grain = max(grains[0], grains[1], key=GRAINS.index)
    if "week" in grains and grain != "week":  # Weeks straddle the ends of months.
        return None
    shared = whole_periods(one, grain) & whole_periods(other, grain)
    if not shared:
        return None
    condition = f"date_trunc({literal(grain)}, period) in (select unnest({literal(sorted(shared))}))"
    return replace(one, condition=condition), replace(other, condition=condition)


def whole_periods(selection: Selection, grain: str) -> set[datetime]:
    """The periods of this grain that have labelled rows in each of the model's own periods within them."""
    own_grain = str(selection.definition.grain)
    labelled = set(values(selection.connection, f"select distinct period from {selection.folded()} where {LABELLED}"))
    starts = {floor(period, grain) for period in labelled}
    return {start for start in starts if covers(labelled, own_grain, start, shift(start, grain, 1))}


def covers(periods: Collection[datetime], grain: str, start: datetime, end: datetime) -> bool:
    while start < end and start in periods:
        start = shift(start, grain, 1)
    return start >= end
