"""Choose the reader for a source."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fourfold.engine import ArrowStream, identifier, literal
from fourfold.read.source import Reading, Source


class Table(Source):
    def __init__(self, scan: str, name: str, reading: Reading) -> None:
        self.scan, self.name, self.description, self.identity = scan, name, name, name
        relation = reading.connection.sql(f"from {scan}")
        self.columns = dict(zip(relation.columns, map(str, relation.types), strict=True))

    def select(self, columns: Mapping[str, str], where: str | None = None) -> str:
        chosen = ", ".join(f"{identifier(column)} as {identifier(alias)}" for alias, column in columns.items())
        return f"select {chosen} from {self.scan}" + (f" where ({where})" if where else "")


def open_source(source: Any, reading: Reading) -> Source:
    if isinstance(source, str | os.PathLike | list | tuple):
        paths = [os.fspath(path) for path in (source if isinstance(source, list | tuple) else [source])]
        parquet = paths[0].endswith(".parquet")
        scan = f"read_parquet({literal(paths)})" if parquet else f"read_csv({literal(paths)}, all_varchar=true, header=true)"
        return Table(scan, Path(paths[0]).stem, reading)
    import polars

    name = f"frame_{os.urandom(8).hex()}"
    reading.connection.register(name, ArrowStream(polars.DataFrame(source)))
    return Table(name, "predictions", reading)
