"""Look up the value that a rule names, in each group of a selection."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from fourfold.analyse import metrics
from fourfold.analyse.rules import Rule
from fourfold.engine import Row, literal, rows
from fourfold.errors import InputError, listing, shown, suggestion
from fourfold.periods import spelled
from fourfold.store.selection import Selection

Group = tuple[Any, ...]
CONFIDENCE, SEED = 0.95, 0
# The metrics of each table that a rule can name. A test holds these to the views.
TABLES = {
    "summary": "n unlabelled unanswered classes accuracy balanced_accuracy baseline_accuracy kappa kappa_linear "
    "kappa_quadratic mcc micro_precision micro_recall micro_f1 macro_precision macro_recall macro_f1 "
    "weighted_precision weighted_recall weighted_f1 hamming_loss samples_f1",
    "score_summary": "macro_roc_auc weighted_roc_auc macro_average_precision log_loss brier "
    "top_2_accuracy top_5_accuracy",
    "class_metrics": "tp fp fn tn support precision recall specificity npv fpr fdr fnr false_omission_rate accuracy "
    "f1 f0_5 f2 jaccard mcc informedness markedness lr_plus lr_minus prevalence",
    "score_metrics": " ".join(metrics.SCORE_METRICS),
}
WITH_BETA = {"summary": " micro_f_beta macro_f_beta weighted_f_beta", "class_metrics": " f_beta"}
WITH_INTERVALS = {
    "summary": "accuracy balanced_accuracy kappa mcc micro_precision micro_recall micro_f1 macro_precision "
    "macro_recall macro_f1 weighted_precision weighted_recall weighted_f1",
    "class_metrics": "precision recall specificity npv fpr fdr fnr false_omission_rate accuracy prevalence jaccard f1",
    "score_metrics": "roc_auc",
}


def find_table(rule: Rule, has_beta: bool) -> str:
    """The table that a rule's metric is in. With no class named, the model's own metrics come first."""
    names = {table: (text + WITH_BETA.get(table, "") * has_beta).split() for table, text in TABLES.items()}
    tables = [table for table in names if rule.metric in names[table]]
    if not tables:
        every = [name for table in names.values() for name in table]
        hint = " It needs --beta." if rule.metric.endswith("f_beta") else suggestion(rule.metric, every)
        raise InputError(
            f"{shown(rule.text)}: there is no metric {shown(rule.metric)}."
            + (hint or f" The metrics are: {listing(every, 99)}.")
        )
    table = tables[0] if rule.label is None else tables[-1]
    if rule.label is not None and table.endswith("summary"):
        raise InputError(f"{shown(rule.text)}: {rule.metric} is about the whole model, so it takes no class.")
    if rule.bound and rule.metric not in WITH_INTERVALS.get(table, "").split():
        choices = dict.fromkeys(" ".join(WITH_INTERVALS.values()).split())
        raise InputError(f"{shown(rule.text)}: {rule.metric} has no interval. These do: {listing(choices)}.")
    return table


@dataclass
class Readings:
    """Each table is fetched once, when a rule first needs it."""

    selection: Selection
    keys: dict[str, str]
    beta: float | None
    fetched: dict[Any, dict[Any, Row]] = field(default_factory=dict)

    def table(self, name: str) -> dict[Any, Row]:
        """Its rows by group and class."""
        if name not in self.fetched:
            arguments: dict[str, list[float | None]] = {
                "summary": [self.beta], "class_metrics": [self.beta], "class_intervals": [CONFIDENCE],
            }  # fmt: skip
            extra = arguments.get(name, [])
            found = rows(self.selection.connection, getattr(metrics, name)(self.selection, self.keys, *extra))
            self.fetched[name] = {
                (tuple(row[key] for key in self.keys), row.get("class"), row.get("metric")): row for row in found
            }
        return self.fetched[name]

    def place(self, group: Group) -> str | None:
        """As in `region = north`."""
        names = (spelled(value) if isinstance(value, datetime) else value for value in group)
        return ", ".join(f"{key} = {name}" for key, name in zip(self.keys, names, strict=True)) or None

    def row(self, table: str, group: Group, label: str | None = None) -> Row:
        return self.table(table).get((group, label, None), {})

    def value(self, table: str, rule: Rule, group: Group, label: str | None, bound: str | None) -> float | None:
        if table.startswith("score") and not self.selection.definition.scored:
            return None
        if bound is None:
            return self.row(table, group, label).get(rule.metric)
        if table == "class_metrics":
            return self.table("class_intervals").get((group, label, rule.metric), {}).get(bound)
        return self.intervals(table, group).get((label, rule.metric), {}).get(bound)

    def intervals(self, table: str, group: Group) -> dict[Any, Row]:
        from fourfold.analyse import intervals

        if (table, group) not in self.fetched:
            same = [
                f"{key} is not distinct from {literal(value)}"
                for key, value in zip(self.keys.values(), group, strict=True)
            ]
            own = replace(self.selection, condition=" and ".join([self.selection.condition, *same]))
            if table == "summary":
                found = intervals.summary_intervals(own, self.row(table, group), CONFIDENCE, SEED)
            else:
                found = intervals.auc_intervals(own, CONFIDENCE)
            self.fetched[table, group] = {(row["class"], row["metric"]): row for row in found}
        return self.fetched[table, group]
