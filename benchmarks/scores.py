"""Scores."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import rapidstats.metrics
import scors
from benchmarks.harness import Line, Work, race
from benchmarks.inputs import saved, scores, slices, uniform
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

import fourfold


def with_scors(y: np.ndarray, p: np.ndarray) -> object:
    order = p.argsort()[::-1]
    y, p = y[order].astype(np.uint8), p[order]
    return scors.roc_auc(y, p, order=scors.Order.DESCENDING), scors.average_precision(
        y, p, order=scors.Order.DESCENDING
    )


PEERS = {
    "scors": with_scors,
    "rapidstats": lambda y, p: (rapidstats.metrics.roc_auc(y, p), rapidstats.metrics.average_precision(y, p)),
    "scikit-learn": lambda y, p: (roc_auc_score(y, p), average_precision_score(y, p)),
}


def against_peers(work: str, ours: Work, problems: Callable[[], list[tuple]]) -> Line:
    """`problems` reads the file, and gives the labels and scores of each AUC to find."""
    mine, *theirs = race(ours, *(lambda peer=peer: [peer(*one) for one in problems()] for peer in PEERS.values()))
    return Line(work, mine, list(PEERS)[theirs.index(min(theirs))], min(theirs), faster=2)


def lines(folder: Path) -> Iterator[Line]:
    for share in (0.1, 0.5):
        yield from one_score(folder, share)
    columns = ", ".join(f"0.1 * (actual = {k})::integer + 0.15 * {uniform(10 + k)} as p_{k}" for k in range(10))
    path = saved(
        folder, f"select floor(10 * {uniform(1)})::integer as actual, {columns}, {slices(20)} from range(1000000)"
    )

    def by_class(*frames: pl.DataFrame) -> list[tuple]:
        return [((frame["actual"] == k).to_numpy(), frame[f"p_{k}"].to_numpy()) for frame in frames for k in range(10)]

    yield against_peers(
        "1M rows x 10 class scores",
        lambda: fourfold.evaluate(path, scores="p_*").score_metrics(),
        lambda: by_class(pl.read_parquet(path)),
    )
    yield against_peers(
        "the same by 20 slices",
        lambda: fourfold.evaluate(path, scores="p_*", by="region").score_metrics(by="region"),
        lambda: by_class(*pl.read_parquet(path).partition_by("region")),
    )


def one_score(folder: Path, share: float) -> Iterator[Line]:
    path, store = saved(folder, scores(10**7, share)), folder / "store.duckdb"

    def read() -> list[tuple]:
        return [tuple(column.to_numpy() for column in pl.read_parquet(path))]

    def in_memory() -> object:
        return fourfold.evaluate(path, score="score").score_metrics()

    yield against_peers(f"exact AUC and average precision, 10M scores, {share:.0%} positive", in_memory, read)
    if share == 0.1:
        landed, kept = race(
            lambda: (store.unlink(missing_ok=True), fourfold.evaluate(path, score="score", db=store)), in_memory
        )
        yield Line("the same, landing in a file", landed, "in memory", kept)
        [problem] = read()
        ours, peer = race(lambda: fourfold.open(store).threshold(), lambda: precision_recall_curve(*problem))
        yield Line("the best threshold of those", ours, "scikit-learn's `precision_recall_curve`", peer, faster=1)
