"""Features together, from each kind of file: the views must be those of the plainest way to say the same."""

from itertools import product

import polars as pl
import pytest

import fourfold
from fourfold import evaluate
from support import LABEL_VIEWS, SCORE_VIEWS, predictions, same_rows

FRAME = predictions(5, rows=80, classes=3).with_columns(
    actual=pl.when(pl.col("id") % 11 > 0).then(pl.col("actual").rank("dense") - 1),
    predicted=pl.col("predicted").rank("dense") - 1,
    s_0=pl.col("p"),
    s_1=(pl.col("id") % 7) / 7,
    s_2=(1 - pl.col("p")).round(12),
)
TASKS = {
    "labels": ({}, FRAME),
    "score": ({"score": "p", "positive": 0}, FRAME.drop("predicted")),
    "scores": ({"scores": "s_*"}, FRAME.drop("predicted")),
    "sets": (
        {"multilabel": True},
        FRAME.with_columns(
            pl.format("{}|{}", side, "hit").fill_null("").alias(side) for side in ("actual", "predicted")
        ),
    ),
    "scored sets": (
        {"multilabel": True, "scores": "s_*"},
        FRAME.drop("predicted").with_columns(actual=pl.format("{}|{}", "actual", "hit").fill_null("")),
    ),
}
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "semicolons.csv": lambda frame, path: frame.write_csv(
        path, separator=";", decimal_comma=True, datetime_format="%d %b %Y %H:%M"
    ),
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "xlsx": pl.DataFrame.write_excel,
}


@pytest.mark.parametrize(("number", "task", "ending"), [(i, *pair) for i, pair in enumerate(product(TASKS, WRITERS))])
@pytest.mark.slow
def test_together(folder, number, task, ending):
    """The bits of the case's number, shifted from task to task, switch weights and the truth join."""
    options, frame = TASKS[task]
    switches = number + number // len(WRITERS)
    options = options | {"weight": "w" if switches & 1 else None, "by": "shop", "time": "ts", "tz": "Asia/Kolkata"}
    expected = evaluate(frame, **options)
    if switches & 2:
        WRITERS[ending](frame.select("id", "actual").reverse(), f"truth.{ending}")
        frame, options = frame.drop("actual"), options | {"id": "id", "truth": f"truth.{ending}"}
    WRITERS[ending](frame, f"in.{ending}")
    for window in ({"until": "2026-12-03"}, {"since": "2026-12-03"}):
        evaluate(f"in.{ending}", db="s.duckdb", **options, **window)
    store = fourfold.open("s.duckdb")
    for view in (*LABEL_VIEWS[5:], *(SCORE_VIEWS[:4] if "score" in task else ())):
        same_rows(store.sql(f"from {view}"), expected.sql(f"from {view}"), ["model"])
