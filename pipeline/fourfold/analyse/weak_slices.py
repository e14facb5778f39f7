"""Find the slices, and the crossings of two, that do worse than the rest by more than chance."""

from fourfold.engine import literal
from fourfold.errors import InputError, shown
from fourfold.job import Label
from fourfold.metrics import counts
from fourfold.sql_models import render
from fourfold.store.selection import Selection


def weak_slices(selection: Selection, label: Label | None, fdr: float, everything: bool, confidence: float) -> str:
    """By accuracy, or by the recall of one class. It counts examples: a test on sums of weights would not hold."""
    selection.require_predictions()
    columns = selection.definition.slices
    if not columns:
        raise InputError(f"model {shown(selection.model)} has no slices. Run it with --by COL.")
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is {fdr:g}. It must lie between 0 and 1, such as 0.05.")
    grouping = selection.grouping(columns)
    keys = ", ".join(grouping.aliases)
    if label is None:
        metric, groups = "accuracy", f"select {keys}, correct as hits, n from ({counts.totals(selection, grouping)})"
    else:
        name = selection.find_class(label, "--class")
        labels = counts.over_pairs("class_counts", selection, grouping, every_label=True, measure="n")
        metric = f"recall[{name}]"
        groups = f"select {keys}, tp as hits, support as n from ({labels}) where class = {literal(name)}"
    names = dict(zip(grouping.aliases, map(literal, columns), strict=True))
    return f"""
        with groups as ({groups})
        select slice_by, slice, crossed_by, crossed_slice, n, {literal(metric)} as metric, value, low, high, rest, q,
            q <= {fdr} as flagged
        from ({render("weak_slices", "groups", names, counts.normal_quantile(confidence))})
        where flagged or {everything}
        order by p, evidence desc, slice_by, slice, crossed_by, crossed_slice"""
