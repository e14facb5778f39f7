"""Generated inputs. Each is written once into the scratch folder, and is the same on every machine."""

from functools import cache
from pathlib import Path

import duckdb


def uniform(salt: int) -> str:
    return f"(hash(range * 1000 + {salt}) % 9007199254740881 / 9007199254740881)"


def labels(rows: int, classes: int = 20, more: str = "") -> str:
    """Skewed integer classes, four in five of them predicted right. `more` adds columns."""
    actual = f"floor({classes} * pow({uniform(1)}, 2))::integer"
    predicted = f"case when {uniform(2)} < 0.8 then {actual} else floor({classes} * {uniform(3)})::integer end"
    return f"select {actual} as actual, {predicted} as predicted{more and ', ' + more} from range({rows})"


def as_text(query: str) -> str:
    """With its integer labels as names such as class_7."""
    names = [name for name in duckdb.sql(query).columns if name.startswith(("actual", "predicted", "model_"))]
    spelled = ", ".join(f"'class_' || {name} as {name}" for name in names)
    return f"select * replace ({spelled}) from ({query})"


def scores(rows: int, positive_share: float = 0.1, more: str = "") -> str:
    """Distinct probabilities."""
    actual = f"({uniform(1)} < {positive_share})::integer"
    score = f"0.2 * {actual} + 0.4 * ({uniform(2)} + {uniform(3)})"
    return f"select {actual} as actual, {score} as score{more and ', ' + more} from range({rows})"


def class_scores(rows: int, classes: int, more: str = "") -> str:
    """Probabilities that add up to about 1, in the columns p_0 and up."""
    noise = "(hash(range, {}) % 9007199254740881 / 9007199254740881)"
    columns = [
        f"((actual = {k})::integer + 1.8 * {noise.format(k)}) / {0.9 * classes + 1} as p_{k}" for k in range(classes)
    ]
    rows_query = f"select range, floor({classes} * {uniform(1)})::integer as actual from range({rows})"
    return f"select actual, {', '.join(columns)}{more and ', ' + more} from ({rows_query})"


def slices(count: int, name: str = "region") -> str:
    return f"'r' || floor({count} * {uniform(4)})::integer as {name}"


def days(count: int) -> str:
    return f"timestamp '2026-01-01' + to_seconds(floor({count * 86400} * {uniform(5)})) as ts"


@cache
def saved(folder: Path, query: str, ending: str = "parquet") -> Path:
    path = folder / f"input_{len(list(folder.glob('input_*')))}.{ending}"
    with duckdb.connect() as connection:
        connection.execute(f"set enable_progress_bar = false; copy ({query}) to '{path}'")
    return path
