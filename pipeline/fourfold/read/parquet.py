"""Parquet files, scanned together only where their schemas agree: DuckDB would cast all to the first one's types."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fourfold.read.failures import explaining
from fourfold.read.files import File
from fourfold.read.paths import path_list
from fourfold.read.source import Reading
from fourfold.read.tables import Table, fields_of, numbered


def parquet_tables(files: Sequence[File], reading: Reading) -> list[Table]:
    with explaining({file.opened: file.place for file in files}, files[0].place if len(files) == 1 else "A file"):
        return [parquet_table(alike, reading) for alike in (by_schema(files, reading) if files[1:] else [files])]


def by_schema(files: Sequence[File], reading: Reading) -> Iterable[list[File]]:
    query = f"""
        select file_name, sum(hash(column_id, name, num_children, duckdb_type))
        from parquet_schema({path_list([file.opened for file in files])}) group by all"""
    schemas = dict(reading.connection.execute(query).fetchall())
    groups = defaultdict(list)
    for file in files:
        groups[schemas[file.opened]].append(file)
    return groups.values()


def parquet_table(files: Sequence[File], reading: Reading) -> Table:
    paths = [file.opened for file in files]
    first = reading.connection.sql(f"from read_parquet({path_list(paths[:1])}, hive_partitioning = false)")
    columns = ", ".join(numbered(len(first.columns)))
    scan = f"read_parquet({path_list(paths)}, hive_partitioning = false) as parquet({columns})"
    fields = fields_of(first.columns, first.types, files[0].place)
    return Table([file.place for file in files], fields, lambda _: scan, paths)
