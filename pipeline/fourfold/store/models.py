"""The models in a store, each as its newest run defines it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fourfold.aggregate.binary import everything_else
from fourfold.definition import Definition
from fourfold.engine import Connection, is_in, literal, rows
from fourfold.errors import InputError, listing, shown, suggestion
from fourfold.sql_models import render


@dataclass(frozen=True)
class Model:
    name: str
    definition: Definition
    newest_run: int
    slices: Sequence[str]  # those of its definition, as the store spells them
    is_merged: bool = False  # whether its current runs set different labels against its positive class


def read_models(
    connection: Connection, names: Sequence[str] | None = None, before_run: int | None = None
) -> list[Model]:
    """As they are, or as they were just before a run."""
    query = f"""
        select model, arg_max(definition, run_id) as definition, max(run_id) as run_id,
            arg_max(slices, run_id) as slices, count(distinct negative) > 1 as may_be_merged
        from fourfold_runs
        where {"true" if names is None else is_in("model", names)}
            and {f"run_id < {before_run}" if before_run else "true"}
        group by model order by model"""
    found = rows(connection, query)
    merged = merged_models(connection, before_run) if any(row["may_be_merged"] for row in found) else {}
    return [
        Model(
            row["model"], Definition.from_json(row["definition"]), row["run_id"], row["slices"], row["model"] in merged
        )
        for row in found
    ]


def merged_models(connection: Connection, before_run: int | None = None) -> dict[str, str]:
    """The positive class of each model whose runs set different labels against it."""
    query = f"""
        select model, any_value(positive) from ({render("current_runs", before_run)})
        group by model having count(distinct negative) > 1 order by model"""
    return dict(connection.execute(query).fetchall())


def merges(positives: dict[str, str]) -> list[list[str]]:
    """As the macro `current_label` takes them."""
    return [[literal(model), literal(name), literal(everything_else(name))] for model, name in positives.items()]


def choose_model(connection: Connection, name: str | None, place: str) -> Model:
    found = read_models(connection, None if name is None else [name])
    if len(found) == 1:
        return found[0]
    names = [model.name for model in read_models(connection)]
    if not names:
        raise InputError(f"{place} holds no model yet. Land one with fourfold run.")
    if name is None:
        raise InputError(f"{place} holds several models. Name one: {listing(names)}.")
    raise InputError(f"{place} has no model {shown(name)}. Its models are: {listing(names)}.{suggestion(name, names)}")
