"""List the misclassified rows."""

from fourfold.analyse.pairing import Pairing, require_rows
from fourfold.engine import identifier, literal, values
from fourfold.errors import InputError
from fourfold.fold.query import DEFAULT_THRESHOLD
from fourfold.job import Label
from fourfold.store.selection import Selection


def mistakes(
    selection: Selection,
    actual_is: Label | None,
    predicted_is: Label | None,
    baseline: Selection | None,
    limit: int | None,
) -> str:
    """The most confident first, where there are scores. With a baseline, only the rows that it got right."""
    require_rows(selection)
    if limit is not None and limit < 0:
        raise InputError("--limit cannot be negative.")
    definition, conditions = selection.definition, ["actual is not null", "actual is distinct from predicted"]
    for side, label in (("actual", actual_is), ("predicted", predicted_is)):
        if label is not None:
            name = literal(selection.find_class(label, f"--{side}-is"))
            conditions.append(
                f"""list_contains(from_json({side}, '["varchar"]'), {name})"""
                if definition.multilabel
                else f"{side} = {name}"
            )
    if baseline:
        require_rows(baseline)
        conditions.append(f"id in (select id from {Pairing(baseline, selection).shared} where baseline_right)")

    order = ["fourfold_natural(id)"]
    columns = ["id", *["period"] * bool(definition.grain), "actual", "predicted"]
    if definition.scored and not definition.multilabel:
        cutoff = literal(DEFAULT_THRESHOLD if definition.threshold is None else definition.threshold)
        sure = (
            f"if(predicted = {literal(definition.positive)}, score - {cutoff}, {cutoff} - score)"
            if definition.positive
            else "score"
        )
        order.insert(0, f"{sure} desc")
        columns.append("score")
    query = (
        f"select distinct unnest(carried) from fourfold_runs semi join {selection.folded()} using (run_id) order by 1"
    )
    columns += ["n"] * ("count" in definition.options) + ["weight"] * definition.weighted
    columns += map(identifier, [*definition.slices, *values(selection.connection, query)])
    return f"""
        select {", ".join(columns)} from {selection.beside("fourfold_examples")} where {" and ".join(conditions)}
        order by {", ".join(order)}{"" if limit is None else f" limit {limit}"}"""
