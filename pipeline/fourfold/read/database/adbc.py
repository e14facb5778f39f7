"""Any database with an ADBC driver."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from fourfold.engine import values
from fourfold.errors import InputError
from fourfold.read.database.address import Address
from fourfold.read.database.base import BAD_INPUT, Database
from fourfold.read.drivers import driver, quietly
from fourfold.read.frames import unique_name
from fourfold.read.source import Reading

SCHEMES = {"snowflake": "snowflake", "bigquery": "bigquery", "grpc": "flightsql", "grpc+tls": "flightsql"}
FLIGHT_DIALECTS = ("duckdb", "postgres", "spark", "snowflake", "bigquery")
SUMMER_NIGHT = "to_timestamp(1792888200)"  # half an hour before the clocks go back in Paris
# By the word that shows that a query depends on it: something on which engines and their settings differ.
PROBES = {
    "date_trunc": "date_trunc('week', cast('2027-01-03 23:59:59' as timestamp))",
    "at time zone": f"{SUMMER_NIGHT} at time zone 'Europe/Paris'",
    "as timestamptz": "try_cast('2027-01-03 23:30:00+02:00' as timestamptz) at time zone 'UTC'",
    "epoch": "epoch(cast('1970-01-02 00:00:00.5' as timestamp))",
    "round": "round(cast(0.125 as double), 2)",
    "regexp_matches": "regexp_matches('7,5', '^[0-9],\\d$')",
    "regexp_replace": "regexp_replace('7.00', '^([0-9]+)[.]0+$', '\\1')",
    "try_cast": "try_cast('1e-1' as double)",
}


class Adbc(Database):
    def __init__(self, reading: Reading, address: Address, dialect: str, connect: Callable[[], Any]) -> None:
        super().__init__(reading, address.public)
        self.dialect = dialect
        self.probes = dict(PROBES)
        with self.guarded():
            self.connection = connect()
        reading.cleanup.callback(quietly, self.connection.close)

    def batches(self, sql: str) -> Iterator[Any]:
        import pyarrow

        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            reader = cursor.fetch_record_batch()
            yield pyarrow.Table.from_batches([], reader.schema)
            yield from reader

    def run(self, query: str) -> str:
        for word in [word for word in self.probes if word in query]:
            self.probe(self.probes.pop(word))
        return super().run(query)

    def probe(self, expression: str) -> None:
        """The tests cannot reach every engine, so each must first show that it computes what DuckDB does."""
        answer = self.fetch(self.render(f"select {expression} as answer"), unique_name())
        [agrees] = values(self.reading.connection, f"select answer = ({expression}) from {answer}")
        if not agrees:
            raise InputError(
                f"{self.place} gives another value than DuckDB for {expression}, so its numbers could differ too. "
                "Compute that column in --query, or export the rows to parquet."
            )

    def tables(self) -> list[str]:
        catalogs = self.connection.adbc_get_objects(depth="tables").read_all().to_pylist()
        return [
            f"{schema['db_schema_name']}.{table['table_name']}".removeprefix("public.")
            for catalog in catalogs
            for schema in catalog["catalog_db_schemas"] or ()
            if (schema["db_schema_name"] or "").lower() not in ("information_schema", "pg_catalog")
            for table in schema["db_schema_tables"] or ()
        ]

    def is_bad_input(self, error: Exception) -> bool:
        if state := (getattr(error, "sqlstate", None) or "").strip("\0"):
            return bool(BAD_INPUT.match(state))
        return str(error).startswith(("INVALID_ARGUMENT", "NOT_FOUND"))

    def cause(self, error: Exception) -> str:
        return re.sub(r"^(?:[A-Z_]+: )?(?:\[\w+\] )?(?:.*?\bERROR: +)?", "", super().cause(error))


def other_warehouse(reading: Reading, address: Address) -> Adbc:
    extra = SCHEMES[address.scheme]
    dbapi = driver(f"adbc_driver_{extra}.dbapi", extra)
    dialect, options, uri = extra, {}, [address.rest]
    if extra == "bigquery":
        options, uri = {"adbc.bigquery.sql.project_id": address.host, "adbc.bigquery.sql.dataset_id": address.path}, []
    elif extra == "flightsql":
        dialect, uri = address.parameters.get("dialect", ""), [f"{address.scheme}://{address.host}"]
        if dialect not in FLIGHT_DIALECTS:
            raise InputError(f"{address.public} needs ?dialect= with one of: {', '.join(FLIGHT_DIALECTS)}.")
        options = {"username": address.user, "password": address.password}
        if token := address.parameters.get("token"):
            options["adbc.flight.sql.authorization_header"] = f"Bearer {token}"
    stated = {name: value for name, value in options.items() if value}
    return Adbc(reading, address, dialect, lambda: dbapi.connect(*uri, db_kwargs=stated, autocommit=True))
