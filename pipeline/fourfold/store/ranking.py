"""Sort scores into the points that sql/macros/scores reads. numpy does it several times faster than a SQL window."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fourfold.engine import Connection

Array = NDArray[Any]
Columns = dict[str, Array]
Item = TypeVar("Item")
Made = TypeVar("Made")
MAX_THRESHOLDS = 2000
BLOCK = 1 << 16


class Side:
    """The positives or the negatives of one group, as distinct scores in rising order."""

    def __init__(self, scores: Array, weights: Array | None) -> None:
        if weights is None:
            scores.sort()
            from_here: Array = np.arange(len(scores), -1, -1, dtype=np.int32 if len(scores) < 1 << 30 else np.int64)
        else:
            order = scores.argsort()
            scores, from_here = scores[order], np.append(weights[order][::-1].cumsum()[::-1], 0.0)
        is_first = np.ones(len(scores) + 1, dtype=bool)
        np.not_equal(scores[1:], scores[:-1], out=is_first[1:-1])
        if not is_first.all():
            scores, from_here = compacted(scores, is_first[:-1]), compacted(from_here, is_first)
        self.scores = scores
        self.at_or_above = from_here  # the weight from each score up, and a last 0

    def locate(self, scores: Array) -> tuple[Array, Array]:
        """The weight at or above each of these rising scores, and exactly at it."""
        if scores is self.scores:
            return self.at_or_above[:-1], self.at_or_above[:-1] - self.at_or_above[1:]
        at_or_above, here = (np.zeros(len(scores), self.at_or_above.dtype) for _ in range(2))

        def fill(start: int) -> None:
            """Both arrays rise, so a block of one is searched for in a short stretch of the other."""
            block = scores[start : start + BLOCK]
            low, high = self.scores.searchsorted(block[[0, -1]])
            places = self.scores[low:high].searchsorted(block) + low
            at_or_above[start : start + BLOCK] = self.at_or_above.take(places)
            tied = np.flatnonzero(self.scores.take(places, mode="clip") == block)
            here[start + tied] = at_or_above[start + tied] - self.at_or_above[places[tied] + 1]

        in_parallel(fill, range(0, len(scores) if len(self.scores) else 0, BLOCK))
        return at_or_above, here


def compacted(values: Array, keep: Array) -> Array:
    """`values[keep]`, in the same memory."""
    size = 0
    for start in range(0, len(values), BLOCK):
        kept = values[start : start + BLOCK][keep[start : start + BLOCK]]
        values[size : size + len(kept)] = kept
        size += len(kept)
    return values[:size]


@dataclass
class Ranking:
    slot: int
    positives: Side
    negatives: Side

    def points(self, scores: Array) -> Columns:
        (tp, tp_here), (fp, fp_here) = self.positives.locate(scores), self.negatives.locate(scores)
        constants = {
            "slot": self.slot,
            "positives": self.positives.at_or_above[0],
            "negatives": self.negatives.at_or_above[0],
        }
        repeated = {name: np.broadcast_to(value, len(scores)) for name, value in constants.items()}
        return {"score": scores, "tp": tp, "tp_here": tp_here, "fp": fp, "fp_here": fp_here, **repeated}

    def positive_points(self) -> Columns:
        return self.points(self.positives.scores)

    def all_points(self) -> Columns:
        return self.points(np.union1d(self.positives.scores, self.negatives.scores))

    def spread_points(self) -> Columns:
        """All of a few. Of many: even steps through each side, finer ones at its top, and even steps in value."""
        sides = [side.scores for side in (self.positives, self.negatives) if len(side.scores)]
        if max(map(len, sides)) <= MAX_THRESHOLDS and len(every := np.unique(np.concatenate(sides))) <= MAX_THRESHOLDS:
            return self.points(every)
        low, high = min(side[0] for side in sides), max(side[-1] for side in sides)
        chosen = []
        for scores in sides:
            count = len(scores)
            places = [np.linspace(0, count - 1, 740), count - np.geomspace(1, count, 150)]
            values = np.linspace(0, 1, 101) if low >= 0 and high <= 1 else np.linspace(low, high, 101)
            chosen.append(scores.take(np.concatenate([*places, scores.searchsorted(values)]).astype(int), mode="clip"))
        return self.points(np.unique(np.concatenate(chosen)))


def rank(positives: Columns, negatives: Columns) -> list[Ranking]:
    """Each has `score`; `weight` unless all are 1; and `slot` unless there is one group. It may sort them in place."""
    slots = 1 + max(int(side["slot"].max(initial=0)) for side in (positives, negatives)) if "slot" in positives else 1

    def parts(side: Columns) -> list[tuple[Array, Array | None]]:
        if "slot" not in side:
            return [(side["score"], side.get("weight"))]
        order = side["slot"].argsort(kind="stable")  # A radix sort, as long as the numbers fit 16 bits.
        ends = np.bincount(side["slot"], minlength=slots).cumsum()[:-1]
        weights = np.split(side["weight"].take(order), ends) if "weight" in side else [None] * slots
        return list(zip(np.split(side["score"].take(order), ends), weights, strict=True))

    ranked = in_parallel(lambda part: Side(*part), [*parts(positives), *parts(negatives)])
    pairs = enumerate(zip(ranked[:slots], ranked[slots:], strict=True))
    return [Ranking(slot, *pair) for slot, pair in pairs if any(len(side.scores) for side in pair)]


def in_parallel(function: Callable[[Item], Made], items: Sequence[Item]) -> list[Made]:
    """numpy lets go of the interpreter while it sorts, searches and draws. Each thread takes one share of the items."""
    threads = min(len(items), os.cpu_count() or 1)
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        shares = list(pool.map(lambda first: list(map(function, items[first::threads])), range(threads)))
    return [shares[index % threads][index // threads] for index in range(len(items))]


@contextmanager
def registered(connection: Connection, name: str, parts: Sequence[Mapping[str, Array]]) -> Iterator[None]:
    """The parts as one table."""
    columns = parts[0] if len(parts) == 1 else {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    connection.register(name, dict(columns))
    try:
        yield
    finally:
        connection.unregister(name)
