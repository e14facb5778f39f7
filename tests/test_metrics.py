"""Fractions that can be worked by hand."""

import polars as pl
import pytest

from fourfold import evaluate
from support import DATA, close


def one(frame, **match):
    return frame.filter(**match).row(0, named=True) if match else frame.row(0, named=True)


def test_the_cats_among_27_animals():
    cat = one(evaluate(DATA / "animals.csv").class_metrics(), **{"class": "cat"})
    assert (cat["tp"], cat["fp"], cat["fn"], cat["tn"], cat["support"]) == (5, 2, 3, 17, 8)
    expected = {
        "precision": 5 / 7, "recall": 5 / 8, "specificity": 17 / 19, "npv": 17 / 20, "fpr": 2 / 19, "fdr": 2 / 7,
        "fnr": 3 / 8, "false_omission_rate": 3 / 20, "accuracy": 22 / 27, "f1": 10 / 15, "f0_5": 6.25 / 9,
        "f2": 25 / 39, "jaccard": 5 / 10, "mcc": 79 / (7 * 8 * 19 * 20) ** 0.5, "informedness": 5 / 8 + 17 / 19 - 1,
        "markedness": 5 / 7 + 17 / 20 - 1, "lr_plus": (5 / 8) / (2 / 19), "lr_minus": (3 / 8) / (17 / 19),
        "prevalence": 8 / 27,
    }  # fmt: skip
    assert {name: cat[name] for name in expected} == pytest.approx(expected)


def test_a_class_never_predicted_has_no_precision_and_lowers_the_average():
    result = evaluate(actual=["owl", "wren"], predicted=["owl", "owl"])
    assert result.class_metrics()["precision"].to_list() == [1 / 2, None]
    assert one(result.summary())["macro_precision"] == 1 / 4


def test_rounding_in_weights_does_not_define_an_undefined_rate():
    result = evaluate(actual=list("abcabc"), predicted=list("aaaaaa"), weight=[0.1, 0.2, 0.3, 0.7, 1e-3, 1 / 3])
    assert one(result.class_metrics(), **{"class": "a"})["npv"] is None
    assert one(result.summary())["mcc"] is None


def test_a_rare_class_among_billions_keeps_its_digits():
    result = evaluate(actual=[0, 0, 1, 1], predicted=[0, 1, 0, 1], count=[10**12, 1, 1, 3])
    assert one(result.summary())["mcc"] == close((3 * 10**12 - 1) / (4 * (10**12 + 1)))


def test_an_unanswered_row_is_a_miss_and_no_false_positive():
    result = evaluate(actual=["a", "a", "b", None], predicted=["a", None, "b", "a"])
    assert result.class_counts().select("tp", "fp", "fn", "tn").rows() == [(1, 0, 1, 1), (1, 0, 0, 2)]
    assert result.summary().select("n", "unlabelled", "unanswered", "accuracy").row(0) == (3, 1, 1, 2 / 3)


@pytest.mark.parametrize(
    ("hits", "band"),
    [
        (4, "poor"),
        (5, "slight"),
        (6, "slight"),
        (7, "fair"),
        (8, "moderate"),
        (9, "substantial"),
        (10, "almost perfect"),
    ],
)
def test_a_kappa_on_a_boundary_is_in_the_lower_band(hits, band):
    result = evaluate(actual=list("aabb"), predicted=list("abab"), count=[hits, 10 - hits, 10 - hits, hits])
    assert one(result.summary())["kappa_band"] == band


def test_weighted_kappa_needs_an_order_for_every_label():
    labels = {"actual": ["low", "mid", "high", "low"], "predicted": ["low", "high", "high", "mid"]}
    assert one(evaluate(**labels).summary())["kappa_linear"] is None
    assert one(evaluate(**labels, classes="low,mid").summary())["kappa_linear"] is None
    assert one(evaluate(**labels, classes="low,mid,high").summary())["kappa_linear"] == close(1 - 2 * 4 / 16)


def test_listed_classes_fix_the_order_and_others_sort_naturally():
    labels = ["c10", "c2", "10", "2", "B", "a"]
    assert evaluate(actual=labels, predicted=labels).class_counts()["class"].to_list() == [
        "2",
        "10",
        "a",
        "B",
        "c2",
        "c10",
    ]
    assert evaluate(actual=labels, predicted=labels, classes=["c2", 10]).class_counts()["class"].to_list() == [
        "c2",
        "10",
    ]


def test_counts_are_integers_unless_weighted():
    assert evaluate(actual=[1], predicted=[1]).class_metrics()["tp"].dtype == pl.Int64
    assert evaluate(actual=[1], predicted=[1], weight=[0.5]).class_metrics()["tp"].to_list() == [0.5]


def test_a_counted_row_has_that_many_examples_of_its_weight():
    result = evaluate(actual=["a", "a", "b"], predicted=["a", "b", "b"], count=[3, 1, 0], weight=[2, 4, 9])
    assert result.summary().select("n", "accuracy").row(0) == (4, 6 / 10)


def test_two_results_in_memory_do_not_see_each_other():
    first, second = evaluate(actual=[1, 2], predicted=[1, 2]), evaluate(actual=[1], predicted=[2])
    assert (first.sql("select n from summary").item(), second.sql("select n from summary").item()) == (2, 1)
