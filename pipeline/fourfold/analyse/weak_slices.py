"""Find the slices, and the crossings of two, that do worse than the rest by more than chance."""

from itertools import combinations

from fourfold.analyse import metrics
from fourfold.engine import identifier, literal
from fourfold.errors import InputError, shown
from fourfold.job import Label
from fourfold.store.selection import Selection


def weak_slices(selection: Selection, label: Label | None, fdr: float, everything: bool, confidence: float) -> str:
    """By accuracy, or by the recall of one class. It counts examples: a test on sums of weights would not hold."""
    columns = selection.definition.slices
    if not columns:
        raise InputError(f"model {shown(selection.model)} has no slices. Run it with --by COL.")
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is {fdr:g}. It must lie between 0 and 1, such as 0.05.")
    keys = {name: identifier(name) for name in columns}
    if label is None:
        metric, counts = (
            "accuracy",
            f"select *, correct as fourfold_hits, n as fourfold_n from ({selection.ask('fourfold_coverage', keys)})",
        )
    else:
        name = selection.find_class(label, "--class")
        tallies = f"from ({selection.ask('fourfold_tallies', keys)}) where class = {literal(name)}"
        metric, counts = (
            f"recall[{name}]",
            f"select *, n_tp as fourfold_hits, n_tp + n_fn as fourfold_n from ({tallies})",
        )

    def groups(first: str, second: str | None = None) -> str:
        a, b = identifier(first), identifier(second) if second else "null::varchar"
        # A crossing that holds all of one of its slices says nothing new.
        whole = " and ".join(f"sum(fourfold_n) < sum(sum(fourfold_n)) over (partition by {key})" for key in (a, b))
        return f"""
            select {literal(first)} as slice_by, {a} as slice,
                {literal(second)}::varchar as crossed_by, {b} as crossed_slice,
                sum(fourfold_n)::bigint as n, sum(fourfold_hits)::bigint as hits
            from counts group by {a}{f", {b} qualify {whole}" if second else ""}"""

    every = " union all ".join([*map(groups, columns), *(groups(*pair) for pair in combinations(columns, 2))])
    return f"""
        with counts as ({counts}),
        totals as (select sum(fourfold_n)::bigint as all_n, sum(fourfold_hits)::bigint as all_hits from counts),
        groups as (from ({every}), totals)
        select slice_by, slice, crossed_by, crossed_slice, n, {literal(metric)} as metric, value, low, high, rest, q,
            q <= {fdr} as flagged
        from fourfold_weak_groups('groups', {metrics.checked_confidence(confidence)})
        where flagged or {everything}
        order by p, evidence desc, slice_by, slice, crossed_by, crossed_slice"""
