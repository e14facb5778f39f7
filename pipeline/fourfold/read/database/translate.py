"""Carry a query from DuckDB's SQL to another dialect. sqlglot does the most; here is what it would get wrong."""

import sqlglot
from sqlglot import exp

from fourfold.errors import InputError

NUMBER = r"^\s*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?\s*$"
# Half away from zero, on the double itself. Adding 0.5 would round up the last double below a half.
ROUND = "case when abs({x}) < {limit} then sign({x}) * floor(abs({x}) * {scale} + {half}) / {scale} else {x} end"
HALF = "4.9999999999999994e-1"
SPARK_EPOCH = "timestamp_ntz '1970-01-01 00:00:00'"

# By dialect and operation. None may depend on the session's time zone or its first day of the week.
SPELLINGS = {
    "postgres": {
        # Without the colon, a zone such as CET is taken for a fixed offset.
        "local time": "({x} at time zone ':{zone}')",
        "period": "nullif(nullif(date_trunc('{grain}', {x}), 'infinity'), '-infinity')",
        "seconds": "extract(epoch from {x})",
        # There is no try_cast. The shape is checked first, and a date such as February 30 is refused either way.
        "try cast": "cast({x} as {type})",
    },
    "spark": {
        "local time": "convert_timezone('UTC', '{zone}', "
        + SPARK_EPOCH
        + " + unix_micros({x}) * interval '0.000001' second)",
        "period": "cast(trunc(cast({x} as date), '{grain}') as timestamp_ntz)",
        "day": "cast(cast({x} as date) as timestamp_ntz)",
        "hour": "(cast(cast({x} as date) as timestamp_ntz) + extract(hour from {x}) * interval '1' hour)",
        "instant": "timestamp_seconds({x})",
        "seconds": "cast({x} - " + SPARK_EPOCH + " as decimal(24, 6))",
        "count": "try_sum({x})",
    },
    "snowflake": {
        "local time": "cast(convert_timezone('{zone}', {x}) as timestamp_ntz)",
        "week": "dateadd(day, 1 - dayofweekiso({x}), date_trunc('day', {x}))",
        "instant": "to_timestamp_tz(cast({x} as bigint))",
        "seconds": "(date_part(epoch_microsecond, {x}) / 1e6)",
    },
    "bigquery": {
        "local time": "datetime({x}, '{zone}')",
        "period": "datetime_trunc({x}, {grain})",
        "week": "datetime_trunc({x}, isoweek)",
        "instant": "timestamp_seconds(cast({x} as int64))",
        "seconds": "(unix_micros(timestamp({x})) / 1e6)",
        "bound": "{x}",  # Only a bare literal compares with DATE, DATETIME and TIMESTAMP alike.
    },
}
EVERYWHERE = {"count": "cast(sum({x}) as bigint)"}


def translated(query: str, dialect: str) -> str:
    tree = sqlglot.parse_one(query, "duckdb")
    try:
        for node in reversed(list(tree.walk())):  # children first
            if (better := rewritten(node, dialect)) is not None:
                node.replace(better)
        return spelled(tree, dialect, pretty=True)
    except sqlglot.errors.UnsupportedError as error:
        raise InputError(f"this job cannot be said in {dialect} SQL: {error}. Export the rows to parquet.") from None


def spelled(node: exp.Expr, dialect: str, pretty: bool = False) -> str:
    return node.sql(dialect, identify=True, pretty=pretty, unsupported_level=sqlglot.ErrorLevel.RAISE)


def rewritten(node: exp.Expr, dialect: str) -> exp.Expr | None:
    def native(*operations: str, of: exp.Expr | None = None, **details: str) -> exp.Expr | None:
        spellings = EVERYWHERE | SPELLINGS[dialect]
        template = next(filter(None, map(spellings.get, operations)), None)
        return exp.Var(this=template.format(x=spelled(of or node.this, dialect), **details)) if template else None

    match node:
        case exp.AtTimeZone():
            return native("local time", zone=node.text("zone"))
        case exp.TimestampTrunc():
            return native(grain := node.text("unit").lower(), "period", grain=grain)
        case exp.UnixToTime():
            return native("instant")
        case exp.TimeToUnix():
            return native("seconds")
        case exp.Sum() if node.this.name == "n":
            return native("count")
        case exp.TryCast() if node.to.is_type("double"):  # Spark's own would read 1d as 1.
            is_number = exp.RegexpLike(this=node.this.copy(), expression=exp.Literal.string(NUMBER))
            return exp.case().when(is_number, exp.Cast(this=node.this.copy(), to=node.to.copy()))
        case exp.TryCast():
            return native("try cast", type=spelled(node.to, dialect))
        case exp.Cast() if node.this.is_string and isinstance(node.parent, exp.GTE | exp.LT):
            return native("bound", of=exp.Literal.string(node.name.removesuffix(" 00:00:00")))
        case exp.Round():
            digits = int(node.text("decimals"))
            scale = spelled(exp.cast(exp.Literal.number(10**digits), "double"), dialect)
            limit = f"4.5e{15 - digits}"
            return exp.Var(this=ROUND.format(x=spelled(node.this, dialect), scale=scale, half=HALF, limit=limit))
        case exp.RegexpReplace() if dialect == "spark":
            node.set("replacement", exp.Literal.string(node.text("replacement").replace("\\", "$")))
        case exp.Is() if isinstance(node.parent, exp.Group):  # `n` there is the column, not the sum of that name.
            node.this.set("table", exp.to_identifier(node.parent.parent.args["from_"].alias_or_name))  # type: ignore[union-attr]
    return None
