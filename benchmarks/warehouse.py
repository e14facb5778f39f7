"""PostgreSQL and Spark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from benchmarks.harness import FOURFOLD, Line, process, race
from tests.warehouse.servers import postgres_server, psql, spark_server

import fourfold
from fourfold.engine import values
from fourfold.read.database.base import Database

ROWS = 10_000_000
CLASSES = 10
# About four in five predictions are right, over 20 shops and 30 days.
COLUMNS = f"""
    cast(id % {CLASSES} as int) as actual,
    cast(case when id % 101 < 80 then id else id % 1009 end % {CLASSES} as int) as predicted,
    cast(id % 997 % 20 as int) as shop,
    date '2027-01-01' + cast(id % 991 % 30 as int) as day"""


def lines(folder: Path) -> Iterator[Line]:
    with postgres_server("shared_buffers=1GB") as url:
        psql(url, f"create unlogged table preds as select {COLUMNS} from generate_series(1, {ROWS}) as id")
        psql(url, "vacuum analyze preds")
        yield from postgres_lines(url, folder)
    with spark_server("local[2]", {"spark.driver.memory": "2g"}) as (session, url):
        session.sql(f"create table preds using parquet as select {COLUMNS} from range({ROWS})")
        yield from spark_lines(session, url)


def class_metrics(source: Any, **job: Any) -> Any:
    return fourfold.evaluate(source, **job).class_metrics()


def transferred(url: str, **job: Any) -> int:
    """The rows of every result that a run fetches."""
    sizes, fetch = [], Database.fetch

    def counting(database: Database, sql: str, table: str) -> str:
        sizes.extend(values(database.reading.connection, f"select count(*) from {fetch(database, sql, table)}"))
        return table

    with patch.object(Database, "fetch", counting):
        fourfold.evaluate(url, table="preds", **job)
    return sum(sizes)


def postgres_lines(url: str, folder: Path) -> Iterator[Line]:
    from adbc_driver_postgresql import dbapi
    from sklearn.metrics import precision_recall_fscore_support

    def fetch_and_score() -> object:
        with dbapi.connect(url) as connection, connection.cursor() as cursor:
            cursor.execute("select actual, predicted from preds")
            return precision_recall_fscore_support(*(column.to_numpy() for column in cursor.fetch_arrow_table()))

    ours, command, bare, fetched = race(
        lambda: class_metrics(url, table="preds"),
        process(FOURFOLD, "run", url, "--table", "preds", "--db", ":memory:"),
        lambda: psql(url, "select actual, predicted, count(*) from preds group by 1, 2"),
        fetch_and_score,
        patience=12,
    )
    yield Line("PostgreSQL, 10M rows, from Python", ours, "the bare GROUP BY in psql", bare, at_most=1.2)
    yield Line("The same", ours, "fetching with ADBC for scikit-learn", fetched, faster=5)
    yield Line("The same as a command, with its start-up", command, "the bare GROUP BY in psql", bare)
    yield Line("Transferred from PostgreSQL, 10 classes", transferred(url), unit="rows")
    store = folder / "warehouse.duckdb"
    sliced = transferred(url, by="shop", time="day", db=store)
    yield Line("The same, by 20 shops and 30 days", sliced, unit="rows")
    yield Line("The store after that run", store.stat().st_size / 1e6, unit="MB")


def spark_lines(session: Any, url: str) -> Iterator[Line]:
    from pyspark.mllib.evaluation import MulticlassMetrics

    frame = session.table("preds")
    pairs = frame.selectExpr("double(predicted)", "double(actual)")

    def per_class(metrics: Any) -> list[list[float]]:
        return [
            [metrics.precision(float(c)), metrics.recall(float(c)), metrics.fMeasure(float(c))] for c in range(CLASSES)
        ]

    def in_the_jvm() -> list[list[float]]:
        """MLlib at its best: Python's wrapper would send every row through a Python worker."""
        return per_class(session._jvm.org.apache.spark.mllib.evaluation.MulticlassMetrics(pairs._jdf))

    np.testing.assert_allclose(class_metrics(frame).sort("class").select("precision", "recall", "f1"), in_the_jvm())
    ours, connected, jvm, wrapped = race(
        lambda: class_metrics(frame),
        lambda: class_metrics(url, table="preds"),
        in_the_jvm,
        lambda: per_class(MulticlassMetrics(pairs.rdd)),
        patience=12,
    )
    yield Line("Spark frame, 10M rows", ours, "MLlib's MulticlassMetrics", wrapped, faster=2)
    yield Line("The same", ours, "MulticlassMetrics called in the JVM", jvm, faster=2)
    yield Line("The same over Spark Connect", connected, "MulticlassMetrics called in the JVM", jvm)
    yield Line("Transferred from Spark, 10 classes", transferred(url), unit="rows")
