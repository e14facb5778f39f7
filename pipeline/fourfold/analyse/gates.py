"""Judge rules. Whatever cannot be shown to hold does not pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC

from fourfold.analyse.readings import Group, Readings, find_table
from fourfold.analyse.references import common_grain, on_shared_periods, previous
from fourfold.analyse.rules import Rule, parse_rule
from fourfold.declarations import SIZES, metrics_of
from fourfold.engine import Row, values
from fourfold.errors import InputError, NotJudgedError, RuleFailedError, counted, shown
from fourfold.job import GRAINS, Job
from fourfold.metrics.scores import require_scores
from fourfold.periods import Clock, Window, shift, spelled
from fourfold.spelling import label_key
from fourfold.store.models import choose_model
from fourfold.store.selection import LABELLED, Selection

PASSED, FAILED, NOT_JUDGED = "passed", "failed", "not judged"
NO_SHARED_PERIOD = "no period shared with the baseline"


class Gates:
    """The rules of a job. Creating it checks all that can be checked without a model."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.rules = [parse_rule(text) for text in job.require]
        self.tables = {rule: find_table(rule, job.beta is not None) for rule in self.rules}
        uses_baseline = any(rule.reference == "baseline" for rule in self.rules)
        if uses_baseline != (job.baseline is not None):
            raise InputError(
                "a rule with 'baseline', as in 'macro_f1 >= baseline - 0.01', and --baseline MODEL go together."
            )
        if (job.each or job.min_n) and not self.rules:
            raise InputError("--each and --min-n need a rule. Add --require.")
        if job.max_age is not None:
            Clock("UTC", job.as_of).ago(job.max_age, "--max-age")

    @classmethod
    def of_model(cls, job: Job, model: str) -> "Gates":
        """Where one run lands a baseline beside its challengers, it is not set against itself."""
        if job.has_several_models and job.baseline == model:
            rules = [text for text in job.require if parse_rule(text).reference != "baseline"]
            job = replace(
                job, require=rules, baseline=None, each=job.each if rules else (), min_n=job.min_n if rules else 0
            )
        return cls(job)

    def __bool__(self) -> bool:
        return bool(self.rules) or self.job.max_age is not None

    def resolve(self, selection: Selection) -> dict[Rule, str | None]:
        """The class that each rule is about. Refuses a rule that this model can never satisfy."""
        definition = selection.definition
        labels: dict[Rule, str | None] = {}
        for name in self.job.each:
            selection.grouping([name], "--each")
        baseline = self.baseline(selection)
        for rule, table in self.tables.items():
            if table.startswith("score"):
                require_scores(selection)
                require_scores(baseline if baseline and rule.reference == "baseline" else selection)
            elif rule.metric not in SIZES:
                selection.require_predictions()
                (baseline if baseline and rule.reference == "baseline" else selection).require_predictions()
            if table.endswith("summary") or rule.every_class:
                labels[rule] = None
            elif rule.label is not None:
                label = labels[rule] = selection.find_class(rule.label, shown(rule.text))
                if definition.classes and label not in definition.classes:
                    raise InputError(f"{shown(rule.text)}: the model's --classes leave out {shown(label)}.")
            elif definition.positive is not None:
                labels[rule] = definition.positive
            else:
                raise InputError(
                    f"{shown(rule.text)}: {rule.metric} needs a class: {rule.metric}[CLASS] or {rule.metric}[*]."
                )
        return labels

    def baseline(self, selection: Selection) -> Selection | None:
        if self.job.baseline is None:
            return None
        baseline = Selection(selection.connection, [choose_model(selection.connection, self.job.baseline, "the store")])
        if baseline.model == selection.model:
            raise InputError("--baseline names the model itself. To compare with its earlier rows, use 'previous'.")
        for name in self.job.each:
            baseline.grouping([name], "--each")
        return baseline

    def judge(self, selection: Selection) -> list[Row]:
        """One row per rule, group and class."""
        labels, checks = self.resolve(selection), []
        for by in [[name] for name in self.job.each] or [[]]:
            references = {rule.reference for rule in self.rules}
            sides = {reference: self.sides(selection, reference, by) for reference in references}
            for rule in self.rules:
                own, other, left_out = sides[rule.reference]
                found = list(self.apply(rule, labels[rule], own, other)) if own else []
                found += [unjudged(rule.text, NO_SHARED_PERIOD) | {"group": place} for place in left_out]
                checks += found or [unjudged(rule.text, "no rows")]
        return checks + self.staleness(selection)

    def sides(
        self, selection: Selection, reference: str | None, by: list[str]
    ) -> tuple[Readings | None, Readings | None, list[str | None]]:
        """What a rule judges, what that is set against, and the groups that have nothing to be set against."""
        if reference != "baseline":
            earlier = previous(selection) if reference else None
            return self.readings(selection, by), self.readings(earlier, by) if earlier else None, []
        baseline = self.baseline(selection)
        assert baseline
        if (grain := common_grain(selection, baseline)) and "period" in selection.grouping(by).names:
            by = [max(grain, by[0].strip().lower().replace("period", grain), key=GRAINS.index)]
        whole = Readings(selection, selection.grouping(by), self.job.beta)
        shared = on_shared_periods(selection, baseline, by)
        own, other = (self.readings(side, by) for side in shared) if shared else (None, None)
        judged = own.table("summary") if own else {}
        return own, other, [whole.place(key[0]) for key in whole.table("summary") if key not in judged]

    def readings(self, reference: Selection, by: list[str]) -> Readings | None:
        """None where the model had no such slice or periods before."""
        try:
            return Readings(reference, reference.grouping(by), self.job.beta)
        except InputError:
            return None

    def apply(self, rule: Rule, label: str | None, own: Readings, other: Readings | None) -> Iterator[Row]:
        table, supported = self.tables[rule], defaultdict(list)
        if rule.every_class:
            scored = own.selection.definition.scored if table == "score_metrics" else None
            for (group, name, _), row in own.table("class_metrics").items():
                if row["support"] > 0 and (scored is None or name in scored):
                    supported[group].append(name)
        spellings = (
            {label_key(name): name for name in other.selection.labels()} if other and table.endswith("metrics") else {}
        )
        for group, _, _ in own.table("summary"):
            for name in (supported[group] or ["*"]) if rule.every_class else [label]:
                value, limit = own.value(table, rule, group, name, rule.bound), None if rule.reference else rule.number
                if other:
                    theirs = name and (name if name in spellings.values() else spellings.get(label_key(name)))
                    compared = (
                        other.value(table, rule, counterpart(group, own, other), theirs, None)
                        if table.endswith("summary") or theirs
                        else None
                    )
                    limit = None if compared is None else compared + rule.number
                reason = self.obstacle(rule, own, group, name, value, limit)
                if other and not reason and other.size(table, counterpart(group, own, other)) < self.job.min_n:
                    reason = f"fewer than {self.job.min_n:,} {rule.reference} examples"
                result = NOT_JUDGED if reason else PASSED if rule.holds(value, limit) else FAILED  # type: ignore[arg-type]
                verdict = check(rule.text, result, reason, value, limit, own.size(table, group))
                yield verdict | {"group": own.place(group), "class": name}

    def obstacle(
        self, rule: Rule, own: Readings, group: Group, label: str | None, value: float | None, limit: float | None
    ) -> str | None:
        table = self.tables[rule]
        n, metric = own.size(table, group), metrics_of(table, with_beta=True)[rule.metric]
        if n < self.job.min_n:
            return f"fewer than {self.job.min_n:,} examples"
        if n == 0 and rule.metric not in ("n", "unlabelled"):
            return "no labelled rows"
        if label is not None and own.row("class_metrics", group, label).get("f1") is None:
            return "no example of the class"
        needs_negatives = table == "score_metrics" or metric.reads("fp") or metric.reads("tn")
        if label is not None and needs_negatives and is_one_sided(own, group, label):
            return "only examples of the class have labels"
        if value is None:
            return "weighted rows have no interval" if rule.bound and own.selection.definition.weighted else "undefined"
        return f"no {rule.reference} value" if limit is None else None

    def staleness(self, selection: Selection) -> list[Row]:
        """A model is as old as the end of its newest labelled period, or without periods as its newest run."""
        if self.job.max_age is None:
            return []
        definition, text = selection.definition, f"max-age {self.job.max_age}"
        clock = Clock(definition.tz or "UTC", self.job.as_of)
        if definition.grain:
            everything = selection.narrowed(run_id=None, window=Window(None, clock.now))
            query = f"select max(period) from {everything.rows('fourfold_counts', ['period'])} where {LABELLED}"
            [newest] = values(selection.connection, query)
            newest = newest and shift(newest, definition.grain, 1)
        else:
            query = f"select max(landed_at) from fourfold_runs where run_id = {selection.models[0].newest_run}"
            [landed] = values(selection.connection, query)
            newest = clock.local(landed.replace(tzinfo=UTC))
        is_fresh = newest is not None and newest >= clock.ago(self.job.max_age, "--max-age")
        reason = f"the newest rows are from before {spelled(newest)}" if newest else "no labelled rows"
        return [check(text, PASSED if is_fresh else FAILED, reason)]

    def unjudged(self, reason: str) -> list[Row]:
        return [unjudged(rule.text, reason) for rule in self.rules]


def check(
    rule: str,
    result: str,
    reason: str | None,
    value: float | None = None,
    limit: float | None = None,
    n: int | None = None,
) -> Row:
    return {
        "rule": rule,
        "group": None,
        "class": None,
        "value": value,
        "limit": limit,
        "n": n,
        "result": result,
        "reason": reason,
    }


def unjudged(rule: str, reason: str) -> Row:
    return check(rule, NOT_JUDGED, reason)


def is_one_sided(own: Readings, group: Group, label: str) -> bool:
    """As when only the chargebacks have come in: the false alarms are among the unlabelled rows."""
    counts, is_meant = own.row("class_metrics", group, label), own.selection.definition.classes == (label,)
    return bool(own.row("summary", group)["unlabelled"]) and not (counts["fp"] or counts["tn"] or is_meant)


def counterpart(group: Group, own: Readings, other: Readings) -> Group:
    """A period of a window is compared with the one in the same place of the preceding window."""
    since, earlier = own.selection.window.since, other.selection.window.since
    if own.grouping.names != ["period"] or not since or not earlier or since == earlier:
        return group
    return (Window(earlier, since).move_back(group[0], str(own.selection.definition.grain)),)


def enforce(checks: Sequence[Row]) -> None:
    for result, error in ((FAILED, RuleFailedError), (NOT_JUDGED, NotJudgedError)):
        if bad := [row for row in checks if row["result"] == result]:
            rules = "; ".join(dict.fromkeys(row["rule"] for row in bad))
            raise error(f"{counted(len(bad), 'check')} of {len(checks):,} {result}: {rules}", checks)
