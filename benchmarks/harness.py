"""Time fourfold beside a peer or a floor, in turns within one run."""

import compileall
import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import duckdb

import fourfold

FOURFOLD = str(Path(sys.executable).with_name("fourfold"))
Work = Callable[[], object]


@dataclass
class Line:
    """One row of the results. A target is either `at_most` times the other's time, or `faster` by a factor."""

    work: str
    ours: float
    other: str = ""
    theirs: float | None = None
    at_most: float | None = None
    faster: float | None = None
    unit: str = "s"
    limit: float | None = None  # a target for `ours` itself, such as megabytes

    def cells(self) -> list[str]:
        ours = f"{self.ours:,.3g} {self.unit}" if self.ours < 1000 else f"{self.ours:,.0f} {self.unit}"
        if self.theirs is None:
            target = "" if self.limit is None else f"under {self.limit:,g} {self.unit}"
            return [self.work, ours, self.other, "", target, self.verdict(self.limit and self.ours < self.limit)]
        ratio = self.ours / self.theirs
        if self.faster:
            measured, target, met = f"{1 / ratio:.3g}x faster", f"{self.faster:g}x faster", 1 / ratio >= self.faster
        else:
            target = f"at most {self.at_most:g}x" if self.at_most else ""
            measured, met = f"{ratio:.3g}x", self.at_most and ratio <= self.at_most
        return [self.work, ours, f"{self.other}, {self.theirs:.3g} {self.unit}", measured, target, self.verdict(met)]

    @staticmethod
    def verdict(met: object) -> str:
        return "" if met is None else "met" if met else "**missed**"


def race(*works: Work, rounds: int = 5, patience: float = 6.0) -> list[float]:
    """The median seconds of each, after a warm-up. One that has used up its patience sits out the later rounds."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times, strict=True):
            if sum(taken) < patience:
                gc.collect()
                start = time.perf_counter()
                work()
                taken.append(time.perf_counter() - start)
    return [median(taken[1:] or taken) for taken in times]


def process(*command: object, cwd: Path | None = None) -> Work:
    return lambda: subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=cwd
    )


def python(code: str) -> Work:
    return process(sys.executable, "-c", code)


def bare(query: str, connection: duckdb.DuckDBPyConnection | None = None) -> Work:
    """A floor: DuckDB alone on a warm connection, with the result left in a table so that no conversion is timed."""
    connection = connection or duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    return lambda: connection.execute(f"create or replace temp table floor as {query}")


def group_by(path: object, keys: str = "actual, predicted") -> str:
    return f"select {keys}, count(*) from '{path}' group by all"


def evaluated(source: object, **options: object) -> Work:
    """`evaluate`, then the summary and the class metrics."""

    def work() -> object:
        result = fourfold.evaluate(source, **options)
        return result.summary(by=options.get("by", ())), result.class_metrics()

    return work


def peak_megabytes(code: str, **environment: str) -> tuple[float, float]:
    """The peak memory and the seconds of a fresh Python process. Linux only."""
    start = time.perf_counter()
    code += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, env=os.environ | environment)
    return int(done.stdout.split()[-1]) / 1000, time.perf_counter() - start


# An installed package has its bytecode, so a checkout should too.
compileall.compile_dir(Path(fourfold.__file__).parent, quiet=1)
