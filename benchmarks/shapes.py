"""Other shapes of input, through each interface."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
from benchmarks.harness import FOURFOLD, Line, bare, evaluated, group_by, process, python, race
from benchmarks.inputs import labels, saved, slices, uniform

import fourfold

LONG = "repeat('很长的标签é', 20) || "


def lines(folder: Path) -> Iterator[Line]:
    long = f"select {LONG}actual as actual, {LONG}predicted as predicted from ({labels(10**6, 1000)})"
    wide = ", ".join(f"{uniform(k)}::float as f{k}" for k in range(298))
    for ending in ("parquet", "csv"):
        with duckdb.connect() as connection:
            rows = labels(10**6, more="range // 200 as part")
            connection.execute(
                f"set enable_progress_bar = false; copy ({rows}) to '{folder / ending}' "
                f"(format {ending}, partition_by part)"
            )
    shapes = {
        "100 rows": (saved(folder, labels(100)), {}),
        "1M rows, 2 classes": (saved(folder, labels(10**6, 2)), {}),
        "10M rows, 2 classes": (saved(folder, labels(10**7, 2)), {}),
        "1M rows, 1,000 classes": (saved(folder, labels(10**6, 1000)), {}),
        "10M rows, 1,000 classes": (saved(folder, labels(10**7, 1000)), {}),
        "10M rows, 50,000 classes": (saved(folder, labels(10**7, 50_000)), {}),
        "1M rows, 1,000 long Unicode labels": (saved(folder, long), {}),
        "1M rows, 10,000 slices": (saved(folder, labels(10**6, more=slices(10_000))), {"by": "region"}),
        "5,000 parquet files": (f"{folder}/parquet/*/*.parquet", {}),
        "5,000 CSV files": (f"{folder}/csv/*/*.csv", {}),
        "100,000 rows of 300 columns, CSV": (saved(folder, labels(10**5, more=wide), "csv"), {}),
    }
    for number, (name, (path, options)) in enumerate(shapes.items()):
        floor = group_by(path, ", ".join(["actual, predicted", *options.values()]))
        flags = [*(f"--{key}={value}" for key, value in options.items()), f"--db={folder}/{number}.duckdb"]
        script = python(f'import duckdb; duckdb.sql("create table t as {floor}")')
        times = race(evaluated(path, **options), bare(floor), process(FOURFOLD, "run", path, *flags), script, rounds=3)
        yield Line(f"{name}: Python", times[0], "bare GROUP BY", times[1], at_most=3)
        yield Line(f"{name}: `fourfold run`", times[2], "script with the GROUP BY", times[3], at_most=3)
    yield from many_runs(folder)


def many_runs(folder: Path) -> Iterator[Line]:
    path, old, young = saved(folder, labels(10**4)), folder / "old.duckdb", folder / "young.duckdb"
    fourfold.evaluate(path, db=young, model="m0")
    for number in range(1000):
        fourfold.evaluate(path, db=old, model=f"m{number % 10}")
    for words in (["run", path, "--model=m0"], ["report", "m0"], ["runs"], ["export", folder / "bi"]):
        ours, floor = race(*(process(FOURFOLD, *words, "--db", db) for db in (old, young)), rounds=3)
        yield Line(f"`fourfold {words[0]}` on a store with 1,000 runs", ours, "on a new store", floor, at_most=3)
