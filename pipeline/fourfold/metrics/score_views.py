"""The stored views of score metrics, with numpy's sort in place of the one that they do on reading."""

from fourfold.engine import Connection, literal
from fourfold.metrics import scores
from fourfold.sql_models import macros
from fourfold.store.grouping import BY_PERIOD, UNGROUPED, Grouping
from fourfold.store.measure import CUTOFFS, measured
from fourfold.store.models import read_models
from fourfold.store.selection import Selection


def quickly_ranked_views(connection: Connection) -> dict[str, str]:
    """A query for each view that ranks scores: its own text, after steps that hide the internal views that it reads."""
    models = [Selection(connection, [model]) for model in read_models(connection) if model.definition.scored]
    steps: dict[str, list[str]] = {}

    def add(view: str, selection: Selection, grouping: Grouping, keys: str) -> None:
        ranked = f"select * exclude (listed){keys} from {scores.scored_classes(selection, grouping)}"
        steps.setdefault(view, []).append(ranked)

    for one in models:
        add("fourfold_ranked", one, UNGROUPED, "")
        for name in one.models[0].slices:
            add(
                "fourfold_ranked_slices", one, Grouping.by_slice(name), f", {literal(name)} as slice_by, key_0 as slice"
            )
        if one.definition.grain:
            add("fourfold_ranked_periods", one, BY_PERIOD, ", key_0 as period")
        steps.setdefault("fourfold_cutoffs", []).append(f"from {measured(one, UNGROUPED, CUTOFFS)}")
    if not steps:
        return {}
    hidden = ", ".join(f"{view} as ({' union all by name '.join(parts)})" for view, parts in steps.items())
    return {view["name"]: f"with {hidden} from ({view['query']})" for view in macros.score_views()}
