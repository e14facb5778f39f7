"""Changes to the input that must leave whole views as they are."""

import polars as pl
import pytest

from fourfold import evaluate
from support import LABEL_VIEWS, SCORE_VIEWS, predictions, same_rows, same_views

pytestmark = pytest.mark.slow
seeds = pytest.mark.parametrize("seed", range(2))
SLICED = {"by": "shop", "time": "ts"}
SCORED = {"actual": "hit", "score": "p", "threshold": 0.4, **SLICED}
SIZES = ("n", "weight", "tp", "fp", "fn", "tn", "support", "flagged", "low", "high")


@seeds
def test_shuffling_rows(seed):
    frame = predictions(seed)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed)
    same_views(evaluate(frame, weight="w", **SLICED), evaluate(shuffled, weight="w", **SLICED))
    same_views(evaluate(frame, weight="w", **SCORED), evaluate(shuffled, weight="w", **SCORED), SCORE_VIEWS)


@seeds
def test_renaming_labels(seed):
    frame = predictions(seed)
    renamed = frame.with_columns(pl.col("actual", "predicted").cast(pl.String) + "类'\"")
    for view in LABEL_VIEWS:
        back = evaluate(renamed, **SLICED).sql(f"from {view}").with_columns(pl.col(pl.String).str.strip_suffix("类'\""))
        same_rows(evaluate(frame, **SLICED).sql(f"from {view}"), back, without=["kappa_linear", "kappa_quadratic"])


@seeds
def test_tripling_the_data(seed):
    frame = predictions(seed)
    same_views(evaluate(frame, **SLICED), evaluate(pl.concat([frame] * 3), **SLICED), without=SIZES)
    same_views(evaluate(frame, **SCORED), evaluate(pl.concat([frame] * 3), **SCORED), SCORE_VIEWS, without=SIZES)


@seeds
def test_replacing_duplicates_by_a_count(seed):
    frame = predictions(seed).with_columns(pl.col("ts").dt.date(), pl.col("w", "p").round(0)).drop("id")
    counted = frame.group_by(frame.columns).len()
    for options, views in ((SLICED, LABEL_VIEWS), (SCORED, SCORE_VIEWS)):
        same_views(evaluate(frame, weight="w", **options), evaluate(counted, weight="w", count="len", **options), views)


@seeds
def test_pooling_slices_and_periods(seed):
    frame = predictions(seed)
    same_views(evaluate(frame, weight="w"), evaluate(frame, weight="w", id="id", **SLICED), LABEL_VIEWS[:5])


@seeds
@pytest.mark.parametrize("shop", ["x", None])
def test_a_slice_is_the_evaluation_of_its_own_rows(seed, shop):
    frame = predictions(seed, rows=60, classes=9)
    own, chosen = frame.filter(pl.col("shop").eq_missing(shop)), pl.col("slice").eq_missing(shop)
    for options, view in ((SLICED, "summary"), (SLICED, "class_metrics"), (SCORED, "score_metrics")):
        sliced = evaluate(frame, **options).sql(f"from slice_{view}").filter(chosen)
        same_rows(evaluate(own, **options).sql(f"from {view}"), sliced, without=["slice", "slice_by"])


@seeds
def test_rounding_at_the_source_equals_rounded_scores(seed):
    frame = predictions(seed).with_columns(pl.col("p") * 0.987)
    rounded = evaluate(frame.with_columns(pl.col("p").round(2, mode="half_away_from_zero")), **SCORED)
    same_views(rounded, evaluate(frame, score_digits=2, **SCORED), (*SCORE_VIEWS, "summary"))
