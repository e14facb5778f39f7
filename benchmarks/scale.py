"""Large inputs and memory."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Line, bare, evaluated, group_by, peak_megabytes, race
from benchmarks.inputs import labels, saved, scores


def lines(folder: Path) -> Iterator[Line]:
    path = saved(folder, labels(10**8))
    ours, floor = race(evaluated(path), bare(group_by(path)))
    yield Line("`evaluate` + summary + class metrics, 100M rows", ours, "bare GROUP BY", floor, at_most=1.5)
    code = "import fourfold; r = fourfold.evaluate({!r}); assert r.summary()['n'][0] == {}; r.class_metrics()"
    yield Line("its peak memory", peak_megabytes(code.format(str(path), 10**8))[0], unit="MB", limit=500)

    (parts := folder / "parts").mkdir()
    for number in range(10):
        (parts / f"{number}.parquet").hardlink_to(path)
    megabytes, seconds = peak_megabytes(code.format(str(parts), 10**9))
    yield Line("1 billion rows, whole process", seconds)
    yield Line("its peak memory", megabytes, unit="MB", limit=1000)

    for share in (0.1, 0.5):
        path = saved(folder, scores(10**8, share))
        megabytes, seconds = peak_megabytes(
            f"import fourfold; fourfold.evaluate('{path}', score='score').score_metrics()"
        )
        yield Line(f"100M distinct scores, {share:.0%} positive, whole process", seconds)
        yield Line("its peak memory", megabytes, unit="MB", limit=4000)
