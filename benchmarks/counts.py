"""Counts and rates."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from benchmarks.harness import FOURFOLD, Line, bare, evaluated, group_by, process, python, race
from benchmarks.inputs import labels, saved
from pycm import ConfusionMatrix
from sklearn.metrics import classification_report

import fourfold


def columns(path: Path) -> list:
    return [column.to_numpy() for column in pl.read_parquet(path)]


def lines(folder: Path) -> Iterator[Line]:
    path = saved(folder, labels(10**7))
    ours, floor, *peers = race(
        evaluated(path),
        bare(group_by(path)),
        lambda: classification_report(*columns(path)),
        lambda: ConfusionMatrix(*columns(path)),
    )
    work = "`evaluate` + summary + class metrics, 10M rows"
    yield Line(work, ours, ["scikit-learn", "PyCM"][peers.index(min(peers))], min(peers), faster=20)
    yield Line("the same", ours, "bare GROUP BY", floor)

    store = folder / "store.duckdb"
    run = process(FOURFOLD, "run", path, "--db", store)
    script = python(f'import duckdb; duckdb.sql("{group_by(path)}").fetchall()')
    first, later, floor = race(lambda: (store.unlink(missing_ok=True), run()), run, script, rounds=9, patience=20)
    yield Line("`fourfold run`, whole process, 10M rows", later, "script with the GROUP BY", floor, at_most=2)
    yield Line("the same, creating the store", first, "script with the GROUP BY", floor, at_most=2)

    path = saved(folder, labels(1000))
    ours, peer = race(
        lambda: fourfold.evaluate(path).summary(), lambda: classification_report(*columns(path)), rounds=40
    )
    yield Line("warm `evaluate` + summary, 1,000 rows", ours, "scikit-learn", peer, at_most=3)

    path = saved(folder, labels(10**6, 50_000))
    ours, floor = race(evaluated(path), bare(group_by(path)))
    yield Line("`evaluate` + summary + class metrics, 1M rows, 50,000 classes", ours, "bare GROUP BY", floor, at_most=8)

    ours, floor = race(process(FOURFOLD, "--help"), python("import typer"), rounds=15)
    yield Line("`fourfold --help`", ours, "`import typer`", floor, at_most=1.5)
