"""Scores."""

import inspect
import shutil
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import rapidstats.metrics
import scors
from benchmarks.harness import FOURFOLD, Line, Work, bare, peak_megabytes, process, python, race
from benchmarks.inputs import class_scores, days, saved, scores, slices
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

import fourfold

ROUNDS = {"rounds": 7, "patience": 20}


def problems(path: object) -> Iterator[tuple]:
    """The labels and scores of each AUC in a file."""
    frame = pl.read_parquet(path)
    actual = frame["actual"].to_numpy()
    for name in frame.columns:
        if name.startswith(("score", "p_")):
            yield actual == (1 if name == "score" else int(name[2:])), frame[name].to_numpy()


def with_scors(y: object, p: object) -> tuple:
    order = p.argsort()[::-1]
    y, p, descending = y[order].astype(np.uint8), p[order], scors.Order.DESCENDING
    return scors.roc_auc(y, p, order=descending), scors.average_precision(y, p, order=descending)


def with_rapidstats(y: object, p: object) -> tuple:
    return rapidstats.metrics.roc_auc(y, p), rapidstats.metrics.average_precision(y, p)


def with_sklearn(y: object, p: object) -> tuple:
    return roc_auc_score(y, p), average_precision_score(y, p)


def peer(measure: Callable, path: Path) -> Work:
    return lambda: [measure(*one) for one in problems(path)]


def scors_script(path: Path) -> Work:
    functions = "from collections.abc import Iterator\n" + inspect.getsource(problems) + inspect.getsource(with_scors)
    return python(
        f"import numpy as np, polars as pl, scors\n{functions}[with_scors(*one) for one in problems('{path}')]"
    )


def as_a_command(path: Path, *options: str) -> Work:
    store = path.with_name("store.duckdb")
    run = process(FOURFOLD, "run", path, *options, "--db", store)
    return lambda: (store.unlink(missing_ok=True), run())


def agrees_with_sklearn(result: fourfold.Result, path: Path) -> None:
    found = result.score_metrics().select("roc_auc", "average_precision").to_numpy()
    np.testing.assert_allclose(found, peer(with_sklearn, path)(), rtol=0, atol=1e-12)


def lines(folder: Path) -> Iterator[Line]:
    for part in (one_score, ten_classes, a_thousand_classes, a_year_of_nights):
        yield from part(folder)


def one_score(folder: Path) -> Iterator[Line]:
    for share in (0.5, 0.1):
        path = saved(folder, scores(10**7, share))
        agrees_with_sklearn(fourfold.evaluate(path, score="score"), path)
        ours, theirs, other = race(
            lambda path=path: fourfold.evaluate(path, score="score").score_metrics(),
            peer(with_scors, path),
            peer(with_rapidstats, path),
            **ROUNDS,
        )
        name = "scors" if theirs < other else "rapidstats"
        yield Line(f"`score_metrics`, 10M scores, {share:.0%} positive", ours, name, min(theirs, other), faster=2.5)
    ours, theirs = race(as_a_command(path, "--score=score"), scors_script(path), **ROUNDS)
    yield Line("the same as `fourfold run`, landing them", ours, "a script with scors", theirs, faster=1.5)
    [problem], store = problems(path), fourfold.open(folder / "store.duckdb")
    ours, theirs = race(store.threshold, lambda: precision_recall_curve(*problem))
    yield Line("the best threshold of those", ours, "scikit-learn's `precision_recall_curve`", theirs, faster=1)


def ten_classes(folder: Path) -> Iterator[Line]:
    path = saved(folder, class_scores(10**6, 10, slices(20)))
    agrees_with_sklearn(fourfold.evaluate(path, scores="p_*"), path)
    ours, sliced, theirs = race(
        lambda: fourfold.evaluate(path, scores="p_*").score_summary(),
        lambda: fourfold.evaluate(path, scores="p_*", by="region").score_summary(by="region"),
        peer(with_scors, path),
        **ROUNDS,
    )
    yield Line("`score_summary`, 1M rows x 10 class scores", ours, "scors", theirs, faster=1.2)
    yield Line("the same by 20 slices", sliced, "unsliced", ours, at_most=1.5)


def a_thousand_classes(folder: Path) -> Iterator[Line]:
    path = saved(folder, class_scores(50_000, 1000))
    agrees_with_sklearn(fourfold.evaluate(path, scores="p_*"), path)
    ours, theirs = race(lambda: fourfold.evaluate(path, scores="p_*").score_summary(), peer(with_scors, path), **ROUNDS)
    yield Line("`score_summary`, 50,000 rows x 1,000 class scores", ours, "scors", theirs, faster=1)
    code = f"import fourfold; fourfold.evaluate('{path}', scores='p_*', db={{!r}}).score_summary()"
    yield Line("its peak memory", peak_megabytes(code.format(":memory:"))[0], unit="MB", limit=1500)
    ours, theirs = race(as_a_command(path, "--scores=p_*"), scors_script(path), rounds=2, patience=20)
    yield Line("the same as `fourfold run`, landing them", ours, "a script with scors", theirs)
    yield Line("its peak memory", peak_megabytes(code.format(str(folder / "new.duckdb")))[0], unit="MB", limit=1500)


def a_year_of_nights(folder: Path) -> Iterator[Line]:
    """Each night has 20,000 scores in 20 regions."""
    year = saved(folder, f"from ({scores(366 * 20_000, more=f'{slices(20)}, {days(366)}')}) order by ts")
    old, young = folder / "year.duckdb", folder / "young.duckdb"

    def night(number: int, db: Path) -> dict[str, str]:
        since, until = (str(date(2026, 1, 1) + timedelta(day)) for day in (number, number + 1))
        return {
            "model": "m",
            "score": "score",
            "by": "region",
            "time": "ts",
            "since": since,
            "until": until,
            "db": str(db),
        }

    for number in range(365):
        fourfold.evaluate(year, **night(number, old))
        if number == 2:
            shutil.copyfile(old, young)
    jobs = [night(365, db) for db in (old, young)]
    last, early = race(*(process(FOURFOLD, "run", year, *(f"--{k}={v}" for k, v in job.items())) for job in jobs))
    yield Line("a night of 20,000 scores after 365", last, "after 3", early, at_most=1.3)
    last, early = (
        peak_megabytes(f"import fourfold; fourfold.evaluate('{year}', **{job}).reports()")[0] for job in jobs
    )
    yield Line("its peak memory", last, "after 3", early, at_most=1.3, unit="MB")
    with duckdb.connect(old, read_only=True) as client:
        views = ("score_metrics", "slice_score_metrics", "period_score_metrics")
        times = race(*(bare(f"from {view}", client) for view in views), rounds=2)
    store = fourfold.open(old)
    own = race(*(lambda by=by: store.score_metrics(by=by) for by in ((), "region", "period")))
    for view, in_sql, ours in zip(views, times, own, strict=True):
        yield Line(f"`{view}` of that year, from Python", ours, "the view in a DuckDB client", in_sql)
