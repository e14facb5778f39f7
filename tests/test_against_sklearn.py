"""Every metric that scikit-learn has, on seeded random data."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics as sk

from fourfold import evaluate
from support import close, predictions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
cases = pytest.mark.parametrize(
    ("seed", "weighted"),
    [pytest.param(seed, seed % 2 == 1, marks=pytest.mark.slow if seed > 1 else ()) for seed in range(8)],
)
AVERAGES = ("micro", "macro", "weighted")


def weighting(frame, weighted):
    return ("w", {"sample_weight": frame["w"].to_numpy()}) if weighted else (None, {})


def averages(y, p, **options):
    return {
        f"{average}_{name}": score(y, p, average=average, zero_division=0, **options)
        for average in AVERAGES
        for name, score in (("precision", sk.precision_score), ("recall", sk.recall_score), ("f1", sk.f1_score))
    }


def assert_row(frame, expected):
    assert {name: frame[name].item() for name in expected} == {name: close(value) for name, value in expected.items()}


@cases
def test_labels(seed, weighted):
    frame = predictions(seed, rows=40 * (seed + 1), classes=2 + 2 * seed)
    column, w = weighting(frame, weighted)
    result, y, p = evaluate(frame, weight=column, beta=1.7), frame["actual"].to_numpy(), frame["predicted"].to_numpy()
    assert_row(
        result.summary(),
        averages(y, p, **w)
        | {f"{average}_f_beta": sk.fbeta_score(y, p, beta=1.7, average=average, **w) for average in AVERAGES}
        | {
            "accuracy": sk.accuracy_score(y, p, **w),
            "balanced_accuracy": sk.balanced_accuracy_score(y, p, **w),
            "kappa": sk.cohen_kappa_score(y, p, **w),
            "kappa_linear": sk.cohen_kappa_score(y, p, weights="linear", **w),
            "kappa_quadratic": sk.cohen_kappa_score(y, p, weights="quadratic", **w),
            "mcc": sk.matthews_corrcoef(y, p, **w),
        },
    )
    classes, each = result.class_metrics(), {"average": None, "zero_division": np.nan, **w}
    assert classes.select("tn", "fp", "fn", "tp").to_numpy() == pytest.approx(
        sk.multilabel_confusion_matrix(y, p, **w).reshape(-1, 4), abs=1e-12
    )
    assert classes["precision"].to_list() == close(sk.precision_score(y, p, **each))
    assert classes["recall"].to_list() == close(sk.recall_score(y, p, **each))
    for name, beta in (("f1", 1), ("f0_5", 0.5), ("f2", 2), ("f_beta", 1.7)):
        assert classes[name].to_list() == close(sk.fbeta_score(y, p, beta=beta, **each))
    assert classes["jaccard"].fill_null(0).to_list() == close(sk.jaccard_score(y, p, average=None, **w))
    for row in classes.iter_rows(named=True):
        is_y, is_p = y == int(row["class"]), p == int(row["class"])
        assert (row["mcc"] or 0) == close(sk.matthews_corrcoef(is_y, is_p, **w))
        if row["lr_plus"] is not None and row["lr_minus"] is not None:
            assert [row["lr_plus"], row["lr_minus"]] == close(list(sk.class_likelihood_ratios(is_y, is_p, **w)))


@cases
def test_listed_classes(seed, weighted):
    frame = predictions(seed, classes=6)
    column, w = weighting(frame, weighted)
    y, p = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
    order = np.random.default_rng(seed).permutation([*np.union1d(y, p), 99]).tolist()
    some = [label for label in order if label != 99][:3]
    assert_row(evaluate(frame, weight=column, classes=some).summary(), averages(y, p, labels=some, **w))
    kappas = {
        f"kappa_{kind}": sk.cohen_kappa_score(y, p, labels=order, weights=kind, **w) for kind in ("linear", "quadratic")
    }
    assert_row(evaluate(frame, weight=column, classes=order).summary(), kappas)


@cases
def test_one_score(seed, weighted):
    frame = predictions(seed)
    column, w = weighting(frame, weighted)
    y, p = frame["hit"].to_numpy(), frame["p"].to_numpy()
    result = evaluate(frame.drop("predicted"), actual="hit", score="p", weight=column)
    fpr, tpr, thresholds = sk.roc_curve(y, p, drop_intermediate=False, **w)
    expected = {
        "roc_auc": sk.roc_auc_score(y, p, **w),
        "average_precision": sk.average_precision_score(y, p, **w),
        "log_loss": sk.log_loss(y, p, **w),
        "brier": sk.brier_score_loss(y, p, **w),
        "ks": np.abs(tpr - fpr).max() if weighted else ks_2samp(p[y == 1], p[y == 0]).statistic,
    }
    assert_row(result.score_metrics(), expected)
    assert_row(result.sql("from score_metrics_of('scores')"), expected)
    assert_row(result.summary(), {"accuracy": sk.accuracy_score(y, p >= 0.5, **w)})
    curve = result.threshold_metrics().filter(pl.col("threshold").is_in(thresholds[1:].tolist()))
    assert (curve["recall"].to_list(), curve["fpr"].to_list()) == (close(tpr[1:]), close(fpr[1:]))


@cases
def test_a_score_per_class(seed, weighted):
    rng, classes = np.random.default_rng(seed), [2, 3, 7, 12][seed // 2]
    y = np.concatenate([np.arange(classes), rng.integers(0, classes, 300)])
    votes = rng.integers(1, 4, (len(y), classes)) + 2 * (np.arange(classes) == y[:, None]) * (
        rng.random((len(y), 1)) < 0.6
    )
    p, weights = votes / votes.sum(axis=1, keepdims=True), rng.exponential(size=len(y)) if weighted else None
    result, w, truth = evaluate(actual=y, score=p, weight=weights), {"sample_weight": weights}, np.eye(classes)[y]
    expected = {
        "macro_roc_auc": sk.roc_auc_score(truth, p, **w),
        "weighted_roc_auc": sk.roc_auc_score(truth, p, average="weighted", **w),
        "macro_average_precision": sk.average_precision_score(truth, p, **w),
        "log_loss": sk.log_loss(y, p, **w),
        "brier": sk.brier_score_loss(y, p, **w),
    }
    expected |= {f"top_{k}_accuracy": sk.top_k_accuracy_score(y, p, k=k, **w) for k in (2, 5) if k < classes}
    assert_row(result.score_summary(), expected)
    assert_row(result.summary(), {"accuracy": sk.accuracy_score(y, p.argmax(axis=1), **w)})


@cases
def test_label_sets(seed, weighted):
    rng = np.random.default_rng(seed)
    y = rng.random((200, 6)) < 0.2
    scores = (0.4 * y + 0.6 * rng.random(y.shape)).round(1)
    p, weights = scores >= 0.5, rng.exponential(size=len(y)) if weighted else None
    w = {"sample_weight": weights}
    expected = averages(y, p, **w) | {
        "accuracy": sk.accuracy_score(y, p, **w),
        "hamming_loss": sk.hamming_loss(y, p, **w),
        "samples_f1": sk.f1_score(y, p, average="samples", zero_division=1, **w),
    }
    sets = {
        side: [np.flatnonzero(row).tolist() for row in matrix] for side, matrix in (("actual", y), ("predicted", p))
    }
    scored = evaluate(actual=y, score=scores, weight=weights)
    for result in (
        evaluate(actual=y, predicted=p, weight=weights),
        evaluate(**sets, multilabel=True, weight=weights),
        scored,
    ):
        assert_row(result.summary(), expected)
    assert_row(scored.score_summary(), {"macro_roc_auc": sk.roc_auc_score(y, scores, **w)})
    listed = evaluate(**sets, multilabel=True, weight=weights, classes=[4, 1]).summary()
    assert_row(
        listed,
        averages(y, p, labels=[4, 1], **w)
        | {"samples_f1": sk.f1_score(y, p, average="samples", labels=[4, 1], zero_division=1, **w)},
    )
