"""Delete runs and models, within a transaction."""

from collections.abc import Sequence

from fourfold.definition import Definition
from fourfold.engine import Connection, literal, rows, values
from fourfold.errors import InputError, listing, shown
from fourfold.periods import Window
from fourfold.store.land import merge_negatives, refresh_scores
from fourfold.store.selection import all_models, covered

ROW_TABLES = ("fourfold_folded", "fourfold_scores", "fourfold_examples")


def prune(connection: Connection, keep: int) -> list[int]:
    """Delete each model's wholly superseded runs but the newest `keep`."""
    doomed = values(
        connection,
        "select run_id from runs where not is_current "
        f"qualify row_number() over (partition by model order by run_id desc) > {keep} order by run_id",
    )
    delete_runs(connection, doomed)
    return doomed


def drop_model(connection: Connection, model: str) -> list[int]:
    doomed = values(connection, "select run_id from fourfold_runs where model = ? order by run_id", [model])
    delete_runs(connection, doomed)
    for table in ("fourfold_score_cache", "fourfold_threshold_cache"):
        connection.execute(f"delete from {table} where model = ?", [model])
    return doomed


def drop_run(connection: Connection, run_id: int) -> list[int]:
    """What the run had superseded is current again."""
    found = rows(connection, "select model, since, until from fourfold_runs where run_id = ?", [run_id])
    if not found:
        known = values(connection, "select run_id from fourfold_runs order by run_id desc")
        raise InputError(f"there is no run {run_id}. The newest runs are: {listing(known, 10)}.")
    model, window = found[0]["model"], Window(found[0]["since"], found[0]["until"])
    if values(connection, "select count(*) from fourfold_runs where model = ?", [model]) == [1]:
        return drop_model(connection, model)
    delete_runs(connection, [run_id])
    connection.execute(f"""
        update fourfold_folded set superseded = false
        where model = {literal(model)} and superseded and run_id < {run_id} and {window.holds("period")}
            and not {covered("fourfold_folded")}""")
    [current] = all_models(connection, model)
    for text in values(
        connection, f"select distinct definition from fourfold_runs semi join {current.folded()} using (run_id)"
    ):
        if current.definition.difference(Definition.from_json(text)):
            raise InputError(
                f"without run {run_id}, model {shown(model)} would mix runs that are defined differently. "
                "Drop its later runs first, or land a run that covers everything."
            )
    repeated = f"select id from {current.beside('fourfold_examples')} group by id having count(*) > 1 limit 1"
    for twice in values(connection, repeated):
        raise InputError(
            f"without run {run_id}, the id {shown(twice)} of model {shown(model)} would be current in two periods. "
            "Drop its later runs first, or land that window again."
        )
    merge_negatives(current)
    refresh_scores(current, Window())
    return [run_id]


def delete_runs(connection: Connection, run_ids: Sequence[int]) -> None:
    if run_ids:
        chosen = f"in ({', '.join(map(str, run_ids))})"
        for table in (*ROW_TABLES, "fourfold_runs"):
            connection.execute(f"delete from {table} where run_id {chosen}")
        connection.execute(f"delete from fourfold_listed where listed_by {chosen}")
