"""Seeded simulations: do 95% intervals cover the truth, and does `slices` keep to its false discovery rate?

Run as a script, it prints the coverage for docs/uncertainty.md from more trials.
"""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from fourfold import NotJudgedError, evaluate

pytestmark = pytest.mark.slow

# Rows are actual. The last class has 5% of the examples.
POPULATION = np.array([[0.50, 0.08, 0.02], [0.07, 0.27, 0.01], [0.008, 0.007, 0.035]])
ACTUAL, PREDICTED = (side.ravel() for side in np.indices(POPULATION.shape))
HEADLINES = ("accuracy", "macro_f1", "weighted_f1", "kappa", "mcc")


def coverage(n, trials):
    """The share of samples whose interval holds the population's value, by metric."""
    truth = evaluate(actual=ACTUAL, predicted=PREDICTED, weight=POPULATION.ravel())
    counts = np.random.default_rng(n).multinomial(n, POPULATION.ravel(), trials)
    rows = {"actual": np.tile(ACTUAL, trials), "predicted": np.tile(PREDICTED, trials), "n": counts.ravel()}
    samples = evaluate(rows | {"trial": np.arange(trials).repeat(len(ACTUAL))}, count="n", by="trial")
    found = {}
    for metric in ("precision", "recall", "f1"):
        ends = samples.class_intervals(by="trial").filter(metric=metric, **{"class": "2"})
        value = truth.class_metrics()[metric][2]
        found[f"{metric}[rare]"] = ((ends["low"] <= value) & (value <= ends["high"])).mean()
    rules = [f"{bound}({metric}) <= 1" for metric in HEADLINES for bound in ("low", "high")]
    ends = np.array([row["value"] for row in samples.check(require=rules, each="trial")]).reshape(-1, 2, trials)
    for metric, (low, high) in zip(HEADLINES, ends, strict=True):
        value = truth.summary()[metric].item()
        found[metric] = np.mean((low <= value) & (value <= high))
    return found


@pytest.mark.parametrize("n", [200, 5000])
def test_intervals_cover_the_truth(n):
    trials = 300
    noise = 2 * (0.05 * 0.95 / trials) ** 0.5
    assert {
        metric: share for metric, share in coverage(n, trials).items() if abs(share - 0.95) > 0.02 + noise / 2
    } == {}


def coverage_with_many_small_classes(trials, classes=100, n=500):
    """Of macro F1, where every class is right four times in five."""
    rng, hits = np.random.default_rng(0), 0
    for _ in range(trials):
        actual = rng.integers(0, classes, n)
        predicted = (actual + (rng.random(n) > 0.8) * rng.integers(1, classes, n)) % classes
        ends = evaluate(actual=actual, predicted=predicted).intervals().filter(metric="macro_f1")
        hits += ends["low"].item() <= 0.8 <= ends["high"].item()
    return hits / trials


def coverage_of_auc(n, trials):
    """With 5% positives, among the samples that get an interval."""
    rng, truth = np.random.default_rng(n), norm.cdf(1.5 / 2**0.5)
    actual = rng.random((trials, n)) < 0.05
    rows = {"actual": actual.ravel(), "p": rng.normal(1.5 * actual).ravel(), "trial": np.arange(trials).repeat(n)}
    rules = ["low(roc_auc) <= 1", "high(roc_auc) <= 1"]
    try:
        checks = evaluate(rows, score="p", threshold=0, by="trial").check(require=rules, each="trial")
    except NotJudgedError as error:
        checks = error.checks
    low, high = np.array([row["value"] for row in checks], dtype=float).reshape(2, trials)
    return np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)])


def test_many_small_classes_do_not_pull_the_interval_off_the_truth():
    assert coverage_with_many_small_classes(20) >= 0.9


def two_hundred_slices(seed, weakness=0.0):
    """8 regions, 21 channels and their 168 crossings, in very unequal sizes."""
    rng = np.random.default_rng(seed)
    region, channel = (side.ravel() for side in np.indices((8, 21)))
    sizes = rng.geometric(1 / 60, len(region))
    sizes[30] = 150
    hits = rng.binomial(sizes, 0.85 - weakness * (np.arange(len(sizes)) == 30))
    groups = pl.DataFrame({"region": region, "channel": channel, "actual": 1})
    frame = pl.concat([groups.with_columns(predicted=1, n=hits), groups.with_columns(predicted=0, n=sizes - hits)])
    return evaluate(frame, count="n", by=["region", "channel"]).slices()


def false_alarms(trials):
    return np.mean([len(two_hundred_slices(seed)) > 0 for seed in range(trials)])


def test_slices_seldom_flags_noise():
    assert false_alarms(100) <= 0.05


def test_slices_finds_a_planted_crossing():
    assert {two_hundred_slices(seed, 0.25).select("slice", "crossed_slice").row(0) for seed in range(5)} == {("1", "9")}


if __name__ == "__main__":
    for size in (50, 200, 5000):
        print(size, {metric: round(float(share), 3) for metric, share in coverage(size, 2000).items()})
    print("roc_auc", coverage_of_auc(200, 1000), coverage_of_auc(5000, 1000))
    print("100 classes of 5", coverage_with_many_small_classes(200))
    print("false alarms", false_alarms(1000))
