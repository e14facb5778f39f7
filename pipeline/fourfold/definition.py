"""What a model is: the part of a job that all its current runs share."""

import json
import re
import unicodedata
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fourfold.job import OPTIONS, Job

# The columns that stand beside slices in some view, macro, export or step on the way to one.
FIXED_COLUMNS = frozenset(
    """model run_id period id actual predicted n weight label_sets listed_by superseded grp slice slice_by
    score scores is_positive class_rank class tp fp fn tn support tp_weight fp_weight fn_weight tn_weight
    precision recall specificity npv fpr fdr fnr false_omission_rate accuracy f1 f0_5 f2 f_beta jaccard mcc
    informedness markedness lr_plus lr_minus prevalence unlabelled unanswered classes balanced_accuracy
    baseline_accuracy kappa kappa_band kappa_linear kappa_quadratic micro_precision micro_recall micro_f1
    macro_precision macro_recall macro_f1 weighted_precision weighted_recall weighted_f1 hamming_loss samples_f1
    correct correct_weight metric value low high roc_auc average_precision ks log_loss brier ece
    micro_f_beta macro_f_beta weighted_f_beta macro_roc_auc weighted_roc_auc macro_average_precision top_2_accuracy
    top_5_accuracy labelled labelled_share weighted listed unscored outside differs score_sum true_class_loss
    in_top_2 in_top_5""".split()  # noqa: SIM905
)
OWN_NAMES = re.compile(r"fourfold_.*|(id|score)_\d+|(baseline|candidate)_(n|actual|predicted|weight|score|right)")
WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


def stored_name(column: str) -> str:
    """The name of a slice or carried column in the store."""
    name = column.strip()
    return f"{name}_slice" if name.lower() in FIXED_COLUMNS or OWN_NAMES.fullmatch(name.lower()) else name


def name_key(name: str) -> str:
    """What the column names `True Label`, ` true_label ` and `TRUE-LABEL` have in common."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """What near spellings of a label have in common: `Cat`, `cat` and `cat.`, or `1`, `1.0` and `true`."""
    key = label.lower() if label.isascii() else unicodedata.normalize("NFKC", label).casefold()
    if key.endswith("0") and (whole := WHOLE_NUMBER.fullmatch(key)):
        return whole[1]
    if key.endswith(".") and key[-2:-1].isalpha():
        key = key[:-1]
    return "1" if key == "true" else "0" if key == "false" else key


def label_text(value: object) -> str:
    """A label given as an option, spelled as the same value in a column would be."""
    text = str(value)
    if isinstance(value, str):
        return unicodedata.normalize("NFC", text.strip())
    return text.lower() if text in ("True", "False") else text.removesuffix(".0")


@dataclass(frozen=True)
class Definition:
    multilabel: bool = False
    scored: tuple[str, ...] = ()  # the classes that have scores
    grain: str | None = None
    tz: str | None = None
    time_format: str | None = None
    slices: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    weighted: bool = False
    positive: str | None = None
    negatives: tuple[str, ...] = ()  # some of the labels that it has been set against
    threshold: float | None = None  # only where predictions come from scores
    probabilities: bool = False  # whether that threshold is the default, which holds only for scores in 0 to 1
    score_digits: int | None = None
    options: dict[str, Any] = field(default_factory=dict)  # how the source was read, for later windows to inherit

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, default=str)

    @classmethod
    def from_json(cls, text: str) -> "Definition":
        stored: dict[str, Any] = json.loads(text)
        stored |= {name: tuple(stored[name]) for name in ("scored", "slices", "classes", "negatives")}
        return cls(**stored)

    def inherited_by(self, job: Job) -> Job:
        """The job, with this definition in place of what it leaves unsaid."""
        names = ("multilabel", "grain", "tz", "time_format", "classes", "positive", "threshold", "score_digits")
        inherited = {name: getattr(self, name) for name in names} | self.options
        return replace(job, **{k: v for k, v in inherited.items() if getattr(job, k) in (None, OPTIONS[k].default)})

    def difference(self, other: "Definition") -> tuple[str, str, str] | None:
        """The first part in which the two disagree, with this one's value and the other's."""
        for (what, mine), theirs in zip(self.essence().items(), other.essence().values(), strict=True):
            if mine != theirs and not (what == "time format" and "none" in (mine, theirs)):
                return what, mine, theirs
        return None

    def essence(self) -> dict[str, str]:
        """The parts that must agree, in the words of a message."""

        def joined(names: Any) -> str:
            return ", ".join(names) or "none"

        return {
            "kind of task": "multi-label" if self.multilabel else "one label",
            "grain (--time, --grain)": self.grain or "none",
            "zone (--tz)": self.tz or "none",
            "time format": self.time_format or "none",
            "slices (--by)": joined(sorted(map(str.lower, self.slices))),
            "listed classes (--classes)": joined(self.classes),
            "weighting (--weight)": "weighted" if self.weighted else "none",
            "positive class (--positive)": self.positive or "none",
            "scored classes (--score, --scores)": joined(sorted(self.scored)),
            "threshold (--threshold)": "none" if self.threshold is None else repr(self.threshold),
            "rounding (--score-digits)": "none" if self.score_digits is None else str(self.score_digits),
        }

    def find_slice(self, name: str) -> str | None:
        """The stored slice that a user's name for it means."""
        wanted = (name_key(name), name_key(stored_name(name)))
        near = (column for column in self.slices if name_key(column) in wanted)
        return name if name in self.slices else next(near, None)


@dataclass(frozen=True)
class History:
    """What the store already knows of a model."""

    definition: Definition | None = None
    labels: frozenset[str] = frozenset()
    slices: dict[str, list[str]] = field(default_factory=dict)  # the values of each slice column, by its name_key
    stated: dict[str, Any] = field(default_factory=dict)  # the options that its newest run was given
