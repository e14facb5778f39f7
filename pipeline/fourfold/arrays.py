"""numpy arrays: working on them in threads, and showing them to SQL."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from math import ceil
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fourfold.engine import Connection

Array = NDArray[Any]
Columns = dict[str, Array]
Item = TypeVar("Item")
Made = TypeVar("Made")
BLOCK = 1 << 15  # so many values stay in the processor's cache
WORTH_TWO_THREADS = 4_000_000


def blocks(length: int) -> list[slice]:
    """Of about equal size."""
    step = ceil(length / ceil(length / BLOCK)) if length else 1
    return [slice(start, start + step) for start in range(0, length, step)]


def in_parallel(function: Callable[[Item], Made], items: Sequence[Item]) -> list[Made]:
    """numpy lets go of the interpreter while it sorts, searches and draws. Each thread takes one share of the items."""
    threads = min(len(items), os.cpu_count() or 1)
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        shares = list(pool.map(lambda first: list(map(function, items[first::threads])), range(threads)))
    return [shares[index % threads][index // threads] for index in range(len(items))]


def sort(values: Array) -> None:
    """In place. Many are first parted at their median, so that two threads can share the work."""
    parts = [values]
    if len(values) > WORTH_TWO_THREADS:
        values.partition(len(values) // 2)
        parts = np.split(values, [len(values) // 2])
    in_parallel(np.ndarray.sort, parts)


def fetch(connection: Connection, query: str) -> Columns:
    """A relation fetches in parallel, which `execute` does not. The rows come in no order."""
    return dict(connection.sql(query).fetchnumpy())


def concatenated(parts: Sequence[Mapping[str, Array]]) -> Columns:
    if len(parts) == 1:
        return dict(parts[0])
    names = list(parts[0])
    return dict(
        zip(names, in_parallel(lambda name: np.concatenate([part[name] for part in parts]), names), strict=True)
    )


@contextmanager
def registered(connection: Connection, name: str, parts: Sequence[Mapping[str, Array]]) -> Iterator[None]:
    """The parts as one table."""
    columns = concatenated(parts)
    connection.register(name, columns)
    try:
        yield
    finally:
        connection.unregister(name)
        columns.clear()  # An open transaction keeps what was registered.
