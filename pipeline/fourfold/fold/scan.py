"""Run the fold into the table `staged_read`, again if what comes back shows that the data needs a closer reading."""

from collections.abc import Sequence

from fourfold.engine import Connection, Row, rows
from fourfold.fold import numbers, times
from fourfold.fold.labels import MAX_CLASSES, refuse_too_many
from fourfold.fold.query import Fold

SORT_IDS_FROM = 1_000_000
GLANCE = 4000


def scan(connection: Connection, fold: Fold, columns: str) -> None:
    """`columns` is the select list that is kept of the fold's result."""
    job, source = fold.job, fold.roles.predictions.source
    if fold.time_format is not None:
        times.check_format(connection, fold.time_format)
    if not (job.multilabel or source.remote):
        refuse_ids_as_labels(connection, fold)
    fold.join.settle_stamps(connection, job.tz or "UTC", fold.time_format)
    while True:
        connection.execute(
            f"create or replace temp table staged_read as select {columns} from {source.run(fold.query())}"
        )
        if not (reread_values(connection, fold) or reread_truth(connection, fold)):
            return


def refuse_ids_as_labels(connection: Connection, fold: Fold) -> None:
    """A glance at the first rows. Folding millions of ids would take gigabytes before the limit could be seen."""

    def distinct(query: str, sides: Sequence[str], size: int) -> Row:
        counts = ", ".join(f"count(distinct {side}) as {side}" for side in sides)
        return rows(connection, f"select {counts} from ({query} limit {size})")[0]

    for table in fold.roles.tables:
        sides = [side for side in ("actual", "predicted") if side in table.columns]
        if not sides or not table.source.is_large:
            continue
        unfiltered = table.source.select({side: table.columns[side] for side in sides})
        if max(distinct(f"from ({unfiltered})", sides, GLANCE).values()) > GLANCE * 0.99:
            for side, count in distinct(f"from ({table.select(*sides)})", sides, MAX_CLASSES * 5 // 4).items():
                refuse_too_many(table.place(side), count, "classes")


def reread_values(connection: Connection, fold: Fold) -> bool:
    """Whether a time or a number came back NULL that a settled spelling may yet read."""
    roles = fold.roles
    watched = {
        alias: {"count": "n", "time": "period"}.get(alias, alias)
        for alias in [*fold.number_aliases, *["time"] * roles.has("time")]
        if alias == "time" or (alias not in fold.styles and roles.holders(alias)[0].is_text(alias))
    }
    if not watched:
        return False
    checks = ", ".join(f"count({column}) < count(*) as {alias}" for alias, column in watched.items())
    [has_gaps] = rows(connection, f"select {checks} from staged_read")
    again = False
    if has_gaps.pop("time", False):
        inferred = times.settle_format(
            connection, roles.predictions, "time", fold.local_time(), fold.time_format is None
        )
        fold.time_format = fold.time_format or inferred
        again = inferred is not None
    for alias in filter(has_gaps.get, has_gaps):
        fold.styles[alias] = numbers.settle_style(connection, roles.holders(alias)[0], alias)
        again = True
    return again


def reread_truth(connection: Connection, fold: Fold) -> bool:
    """Whether the truth repeats an id. One check after the join covers both sides of it."""
    if not fold.roles.ids:
        return False
    if fold.keeps_rows:
        if surely_unique(connection, fold.roles.ids):
            return False
        repeated = fold.join.repeated_id(connection, "staged_read", lambda query: f"({query})")
    else:
        repeated = fold.join.repeated_id(connection, f"({fold.rows()}) as joined", fold.roles.predictions.source.run)
    if repeated is None:
        return False
    if error := fold.join.refusal(connection, fold.predictions(), repeated):
        raise error
    fold.join.deduplicated = True
    return True


def surely_unique(connection: Connection, ids: list[str]) -> bool:
    """For many rows, sorting the ids' hashes shows that none repeats several times sooner than a GROUP BY."""
    empty = " or ".join(f"{alias} is null" for alias in ids)
    [found] = rows(connection, f"select count(*) as size, bool_or({empty}) as has_empty from staged_read")
    if found["size"] < SORT_IDS_FROM or found["has_empty"]:
        return False
    hashes = connection.sql(f"select hash({', '.join(ids)}) as hashes from staged_read").fetchnumpy()["hashes"]
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()
