"""The rows that `previous` and `baseline` mean in a rule: like against like, or nothing."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from math import isclose

from fourfold.definition import Definition
from fourfold.engine import Row, literal, rows, values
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
        "select * from fourfold_runs where model = ? and run_id <= ? order by run_id desc",
        [selection.model, selection.run_id or selection.newest_run],
    )
    first = 0
    while first + 1 < len(runs) and landed_the_same(selection, runs[0], runs[first + 1]):
        first += 1
    if not runs[first]["size_before"]:
        first = 0
    before = replace(selection, run_id=None, before_run=runs[first]["run_id"])
    is_whole = replace(before, window=Window()).size() == runs[first]["size_before"]  # `prune` may have taken part.
    if first + 1 == len(runs) or not is_whole:
        return None
    return replace(before, definition=Definition.from_json(runs[first + 1]["definition"]))


def landed_the_same(selection: Selection, one: Row, other: Row) -> bool:
    """Whether two runs have the same window, labelled counts and scores, however they are sliced."""
    if any(one[end] != other[end] for end in ("since", "until")):
        return False
    parts = {"fourfold_folded": "hash(actual, predicted)"}
    if selection.definition.scored:
        parts["fourfold_scores"] = "hash(class, is_positive, score)"
    for table, hashed in parts.items():
        in_sets = (
            "[c.n_tp * hash(c.class, 1)::hugeint + c.n_fp * hash(c.class, 2)::hugeint for c in label_sets.classes]"
        )
        exact = f"n * {hashed}::hugeint" + (
            f" + coalesce(list_sum({in_sets}), 0)" if table == "fourfold_folded" else ""
        )
        query = f"select sum({exact}), sum(weight * {hashed}) from {table} where run_id = ?"
        query += f" and {LABELLED}" if table == "fourfold_folded" else ""
        mine, theirs = (selection.connection.execute(query, [run["run_id"]]).fetchall()[0] for run in (one, other))
        if mine[0] != theirs[0] or not isclose(mine[1] or 0, theirs[1] or 0, rel_tol=1e-11):
            return False
    return True


def common_grain(one: Selection, other: Selection) -> str | None:
    """The shortest period in which both can be counted."""
    grains = [one.definition.grain, other.definition.grain]
    if not (grains[0] and grains[1]) or one.definition.tz != other.definition.tz:
        return None
    grain = max(grains[0], grains[1], key=GRAINS.index)
    return None if "week" in grains and grain != "week" else grain  # Weeks straddle the ends of months.


def on_shared_periods(one: Selection, other: Selection, by: list[str]) -> tuple[Selection, Selection] | None:
    """Both models on the periods in which both have labelled rows: in each slice, if `by` names a slice column."""
    if not (one.definition.grain or other.definition.grain):
        return one, other
    if not (grain := common_grain(one, other)):
        return None
    column = next((sql for name, sql in one.keys(by).items() if name != "period"), "''")
    shared = whole_periods(one, grain, column) & whole_periods(other, grain, column)
    if not shared:
        return None
    listed = ", ".join(f"({literal(value)}, {literal(period)})" for value, period in shared)
    condition = f"(coalesce({column}, ''), date_trunc({literal(grain)}, period)) in (values {listed})"
    return replace(one, condition=condition), replace(other, condition=condition)


def whole_periods(selection: Selection, grain: str, column: str) -> set[tuple[str, datetime]]:
    """Each slice's periods of this grain that have labelled rows in every one of the model's own periods."""
    own_grain = str(selection.definition.grain)
    query = (
        f"select coalesce({column}, ''), list(distinct period) from {selection.folded()} where {LABELLED} group by 1"
    )
    return {
        (value, start)
        for value, periods in selection.connection.execute(query).fetchall()
        for start in {floor(period, grain) for period in periods}
        if covers(set(periods), own_grain, start, shift(start, grain, 1))
    }


def covers(periods: Collection[datetime], grain: str, start: datetime, end: datetime) -> bool:
    while start < end and start in periods:
        start = shift(start, grain, 1)
    return start >= end
