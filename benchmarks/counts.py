"""Counts and rates."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import polars as pl
from benchmarks.harness import FOURFOLD, Line, bare, evaluated, group_by, process, python, race
from benchmarks.inputs import as_text, labels, saved, slices
from pycm import ConfusionMatrix
from sklearn.metrics import classification_report

import fourfold

EVALUATE = "`evaluate` + summary + class metrics"


def columns(path: Path) -> list:
    return [column.to_numpy() for column in pl.read_parquet(path)]


def lines(folder: Path) -> Iterator[Line]:
    for part in (many_rows, many_classes, few_rows, as_a_command, many_models):
        yield from part(folder)


def many_rows(folder: Path) -> Iterator[Line]:
    for kind, query in (("text", as_text(labels(10**7))), ("integer", labels(10**7))):
        path = saved(folder, query)
        ours, floor, *peers = race(
            evaluated(path),
            bare(group_by(path)),
            lambda path=path: classification_report(*columns(path)),
            lambda path=path: ConfusionMatrix(*columns(path)),
        )
        peer = ["scikit-learn", "PyCM"][peers.index(min(peers))]
        yield Line(f"{EVALUATE}, 10M rows, 20 {kind} classes", ours, peer, min(peers), faster=30)
        yield Line("the same", ours, "bare GROUP BY", floor)


def many_classes(folder: Path) -> Iterator[Line]:
    for classes in (1000, 10_000, 50_000):
        for kind, query in (("text", as_text(labels(10**6, classes))), ("integer", labels(10**6, classes))):
            path = saved(folder, query)
            ours, peer = race(evaluated(path), lambda path=path: classification_report(*columns(path), zero_division=0))
            yield Line(f"{EVALUATE}, 1M rows, {classes:,} {kind} classes", ours, "scikit-learn", peer, faster=10)


def few_rows(folder: Path) -> Iterator[Line]:
    path = saved(folder, labels(1000))
    ours, peer = race(
        lambda: fourfold.evaluate(path).summary(), lambda: classification_report(*columns(path)), rounds=40
    )
    yield Line("warm `evaluate` + summary, 1,000 rows", ours, "`classification_report`", peer, at_most=1.5)


def as_a_command(folder: Path) -> Iterator[Line]:
    path, store = saved(folder, as_text(labels(10**7))), folder / "store.duckdb"
    run = process(FOURFOLD, "run", path, "--db", store)
    script = python(f'import duckdb; duckdb.sql("{group_by(path)}").fetchall()')
    first, later, floor = race(lambda: (store.unlink(missing_ok=True), run()), run, script, rounds=9, patience=20)
    yield Line("`fourfold run`, whole process, 10M rows", later, "script with the GROUP BY", floor, at_most=2.5)
    yield Line("the same, creating the store", first, "script with the GROUP BY", floor, at_most=2.5)

    ours, floor = race(process(FOURFOLD, "--help"), python("import typer"), rounds=15)
    yield Line("`fourfold --help`", ours, "`import typer`", floor, at_most=1.5)


def many_models(folder: Path) -> Iterator[Line]:
    store = folder / "models.duckdb"
    fourfold.evaluate(saved(folder, labels(10**6, more=slices(100, "version"))), model_column="version", db=store)

    def view() -> object:
        with duckdb.connect(store, read_only=True) as connection:
            return pl.DataFrame(connection.sql("from summary"))

    ours, floor = race(lambda: fourfold.open(store).summary(), view, rounds=15)
    yield Line("`open().summary()` on 100 models", ours, "connecting and reading the view", floor, at_most=2)

    path = saved(folder, as_text(labels(10**7, more=slices(10, "version"))))
    ours, one, floor, one_floor = race(
        evaluated(path, model_column="version"),
        evaluated(path),
        bare(group_by(path, "version, actual, predicted")),
        bare(group_by(path)),
        rounds=9,
    )
    yield Line(f"{EVALUATE}, 10 models in one table of 10M rows", ours, "one model", one, at_most=1.5)
    yield Line("a bare GROUP BY of that table by model", floor, "without the model", one_floor)

    wide = ", ".join(f"(predicted + {model}) % 20 as model_{model}" for model in range(10))
    path = saved(folder, as_text(f"select actual, {wide} from ({labels(10**6)})"))
    stacked = evaluated(path, predicted=[f"model_{model}" for model in range(10)])
    ours, one = race(stacked, evaluated(saved(folder, as_text(labels(10**7)))), rounds=9)
    yield Line("the same, 10 columns of 1M rows", ours, "one model of 10M rows", one, at_most=1.5)
