"""Periods, the store and the export."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd
from benchmarks.harness import FOURFOLD, Line, Work, bare, process, race
from benchmarks.inputs import days, labels, saved, slices
from fairlearn.metrics import MetricFrame
from sklearn.metrics import accuracy_score, f1_score

import fourfold

FIRST_NIGHT = date(2026, 1, 1)


def lines(folder: Path) -> Iterator[Line]:
    path = saved(folder, labels(10**6, more=f"{slices(20)}, {days(30)}"))

    def peer() -> object:
        frame = pd.read_parquet(path)
        groups = pd.DataFrame({"region": frame.region, "day": frame.ts.dt.dayofyear})
        metrics = {"accuracy": accuracy_score, "macro_f1": partial(f1_score, average="macro")}
        return MetricFrame(
            metrics=metrics, y_true=frame.actual, y_pred=frame.predicted, sensitive_features=groups
        ).by_group

    ours, theirs = race(lambda: fourfold.evaluate(path, by="region", time="ts").summary(by=["region", "period"]), peer)
    yield Line("1M rows in 600 groups", ours, "fairlearn's `MetricFrame`", theirs, faster=30)
    yield from a_year_of_nights(folder)
    yield from under_a_reader(folder, path)


def a_year_of_nights(folder: Path) -> Iterator[Line]:
    """Each night has 100,000 rows of 20 classes in 20 regions."""
    year, store = (
        saved(folder, f"from ({labels(365 * 10**5, more=f'{slices(20)}, {days(365)}')}) order by ts"),
        folder / "year.duckdb",
    )
    job = {"model": "m", "by": "region", "time": "ts"}

    def window(night: int) -> dict[str, date]:
        return {"since": FIRST_NIGHT + timedelta(night), "until": FIRST_NIGHT + timedelta(night + 1)}

    def nightly(db: Path, night: int) -> object:
        return process(FOURFOLD, "run", year, *(f"--{k}={v}" for k, v in (job | window(night) | {"db": db}).items()))

    for db in (store, folder / "young.duckdb"):  # So that neither run has to create its store.
        fourfold.evaluate(year, db=db, **job | window(0) | {"model": "other"})
    for night in range(364):
        fourfold.evaluate(year, db=store, **job, **window(night))
    last, first = race(nightly(store, 364), nightly(folder / "young.duckdb", 0))
    yield Line("the 365th nightly run", last, "the first", first, at_most=1.5)

    with duckdb.connect(store, read_only=True) as reader:
        views = ("summary", "class_metrics", "slice_summary", "period_summary")
        keys = ("", "", "region, ", "period, ")
        for view, key in zip(views, keys, strict=True):
            counted = (
                f"select {key}actual, predicted, sum(n), sum(weight) from predictions where model = 'm' group by all"
            )
            ours, floor = race(bare(f"from {view} where model = 'm'", reader), bare(counted, reader))
            yield Line(f"`{view}` of one model on that store", ours, "bare GROUP BY", floor, at_most=3)

    exported = [path for path in fourfold.open(store).export(folder / "bi") if path.suffix == ".parquet"]
    with duckdb.connect() as connection:
        for number, path in enumerate(exported):
            connection.execute(f"create table t{number} as from '{path}'")

        def copies(order: str) -> Work:
            each = (f"copy (from t{number} {order}) to '{folder}/copy.parquet';" for number in range(len(exported)))
            return partial(connection.execute, "".join(each))

        ours, floor, in_order = race(
            lambda: fourfold.open(store).export(folder / "bi"), copies(""), copies("order by all desc"), rounds=3
        )
    yield Line("export of that store", ours, "bare `COPY` of the finished rows", floor, at_most=2)
    yield Line("the same", ours, "that `COPY`, sorted", in_order)


def under_a_reader(folder: Path, path: Path) -> Iterator[Line]:
    store = folder / "large.duckdb"
    fourfold.evaluate(path, db=store)
    with duckdb.connect(store) as connection:
        connection.execute(
            "set enable_progress_bar = false; create table ballast as select hash(range) from range(125000000)"
        )
    shutil.copyfile(store, quiet := folder / "quiet.duckdb")
    script = f"import duckdb, sys\nfor _ in sys.stdin: c = None; c = duckdb.connect('{store}', True); print(flush=True)"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as reader:

        def with_reader() -> None:
            print(file=reader.stdin, flush=True)
            reader.stdout.readline()
            fourfold.evaluate(path, db=store)

        ours, alone = race(with_reader, lambda: fourfold.evaluate(path, db=quiet))
    yield Line(f"a run under an open reader, {store.stat().st_size / 1e9:.1f} GB store", ours, "with no reader", alone)
