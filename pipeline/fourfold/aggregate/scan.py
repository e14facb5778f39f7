"""Run a plan into the table `staged_read`, and a new one if what comes back shows that a guess was wrong."""

from collections.abc import Sequence
from dataclasses import replace

from fourfold.aggregate import numbers, times
from fourfold.aggregate.labels import MAX_CLASSES, refuse_too_many
from fourfold.aggregate.plan import Plan
from fourfold.engine import Connection, Row, rows

SORT_IDS_FROM = 1_000_000
GLANCE = 4000


def scan(connection: Connection, plan: Plan, columns: str) -> Plan:
    """Gives the plan that held. `columns` is the select list that is kept of its query."""
    source = plan.roles.predictions.source
    if plan.time_format is not None:
        times.check_format(connection, plan.time_format)
    if not (plan.task.has_sets or source.remote):
        refuse_ids_as_labels(connection, plan)
    plan = replace(plan, join=plan.join.with_stamps(connection, plan.job.tz or "UTC", plan.time_format))
    while True:
        read = source.run(plan.query())
        connection.execute(f"create or replace temp table staged_read as select {columns} from {read}")
        closer = with_settled_spellings(connection, plan) or with_deduplicated_truth(connection, plan)
        if closer is None:
            return plan
        plan = closer


def refuse_ids_as_labels(connection: Connection, plan: Plan) -> None:
    """A glance at the first rows. Aggregating millions of ids would take gigabytes before the limit could be seen."""

    def distinct(query: str, sides: Sequence[str], size: int) -> Row:
        counts = ", ".join(f"count(distinct {side}) as {side}" for side in sides)
        return rows(connection, f"select {counts} from ({query} limit {size})")[0]

    for table in plan.roles.tables:
        sides = [side for side in ("actual", "predicted") if side in table.columns]
        if not sides or not table.source.is_large:
            continue
        unfiltered = table.source.select({side: table.columns[side] for side in sides})
        if max(distinct(f"from ({unfiltered})", sides, GLANCE).values()) > GLANCE * 0.99:
            for side, count in distinct(f"from ({table.select(*sides)})", sides, MAX_CLASSES * 5 // 4).items():
                refuse_too_many(table.place(side), count, "classes")


def with_settled_spellings(connection: Connection, plan: Plan) -> Plan | None:
    """A new plan, if a time or a number came back NULL that another spelling may yet read."""
    roles = plan.roles
    watched = {
        alias: "n" if alias == "count" else alias
        for alias in plan.number_aliases
        if alias not in plan.styles and roles.holders(alias)[0].is_text(alias)
    }
    if roles.has("time"):
        watched["time"] = "period"
    if not watched:
        return None
    checks = ", ".join(f"count({column}) < count(*) as {alias}" for alias, column in watched.items())
    [has_gaps] = rows(connection, f"select {checks} from staged_read")
    inferred = None
    if has_gaps.pop("time", False):
        may_infer = plan.time_format is None
        inferred = times.settle_format(connection, roles.predictions, "time", plan.local_time(), may_infer)
    gapped = filter(has_gaps.get, has_gaps)
    styles = {alias: numbers.settle_style(connection, roles.holders(alias)[0], alias) for alias in gapped}
    if not (inferred or styles):
        return None
    return replace(plan, time_format=plan.time_format or inferred, styles={**plan.styles, **styles})


def with_deduplicated_truth(connection: Connection, plan: Plan) -> Plan | None:
    """A new plan, if the truth repeats an id. One check after the join covers both sides of it."""
    if not plan.roles.ids:
        return None
    if plan.keeps_rows:
        if surely_unique(connection, plan.join.unique_keys):
            return None
        repeated = plan.join.repeated_id(connection, "staged_read", lambda query: f"({query})")
    else:
        repeated = plan.join.repeated_id(connection, f"({plan.rows()}) as joined", plan.roles.predictions.source.run)
    if repeated is None:
        return None
    if error := plan.join.refusal(connection, plan.predictions(), repeated):
        raise error
    return replace(plan, join=replace(plan.join, deduplicated=True))


def surely_unique(connection: Connection, ids: list[str]) -> bool:
    """For many rows, sorting the ids' hashes shows that none repeats several times sooner than a GROUP BY."""
    empty = " or ".join(f"{alias} is null" for alias in ids)
    [found] = rows(connection, f"select count(*) as size, bool_or({empty}) as has_empty from staged_read")
    if found["size"] < SORT_IDS_FROM or found["has_empty"]:
        return False
    hashes = connection.sql(f"select hash({', '.join(ids)}) as hashes from staged_read").fetchnumpy()["hashes"]
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()
