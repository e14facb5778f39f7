from datetime import UTC, datetime
from enum import Enum

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fourfold.errors import InputError

COLUMNS = {"actual": ["cat", "dog", None], "predicted": [1, 2, 2]}

SOURCES = {
    "dict": lambda: COLUMNS,
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"actual": pl.Categorical}),
    "polars with odd columns": lambda: pl.DataFrame({**COLUMNS, "Actual": [object()] * 3, "^x$": [None] * 3}),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas categorical": lambda: pd.DataFrame(COLUMNS).astype({"actual": "category", "predicted": "Int8"}),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, index=[7, 7, 1]).astype({"actual": object}),
    "pandas named index": lambda: pd.DataFrame(COLUMNS).set_index("actual"),
    "pandas on arrow": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "arrow table": lambda: pa.table(COLUMNS),
    "arrow batch": lambda: pa.record_batch(COLUMNS),
    "arrow reader": lambda: pa.table(COLUMNS).to_reader(max_chunksize=1),
    "relation": lambda: duckdb.sql("from (values ('cat', 1), ('dog', 2), (null, 2)) as t(actual, predicted)"),
    "series": lambda: {"actual": pd.Series(COLUMNS["actual"], index=[2, 1, 0]), "predicted": pl.Series([1, 2, 2])},
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_every_kind_of_frame_gives_the_same_rows(read, make):
    assert read(make()) == {("cat", 1): 1, ("dog", 2): 1, (None, 2): 1}
    assert read(make(), "actual", where="predicted < 2") == {("cat",): 1}
    assert read.source.name == "predictions"


class Pet(Enum):
    CAT = "cat"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 0.5, None, float("nan")], {1, 0.5, None}),
        ([1, "b", 2.0, True], {"1", "b", "2", "true"}),
        (["a", float("nan"), pd.NA, pd.NaT], {"a", None}),
        ([2**70, 2**70 + 1], {str(2**70), str(2**70 + 1)}),
        ([np.int64(1), np.float32(0.1), np.True_], {"1", "0.1", "true"}),
        ([Pet.CAT], {"cat"}),
        ((label for label in "ab"), {"a", "b"}),
        (np.array([1.0, np.nan]), {1, None}),
        (np.array(["a", "b"]), {"a", "b"}),
        (np.array([[1], [2]]), {1, 2}),
        (np.ma.array([1, 2], mask=[False, True]), {1, None}),
        (np.array(["2026-01-31"], dtype="datetime64[D]"), {datetime(2026, 1, 31)}),
        (pd.Series([True, None], dtype="boolean"), {True, None}),
        (pd.Series([1, None], dtype="Int64"), {1, None}),
        (pd.Categorical([1, 2, None]), {1, 2, None}),
        (pa.chunked_array([[1], [None]]), {1, None}),
        ([["a", 1], {"b"}, (), None], {("a", "1"), ("b",), (), None}),
        ([None], {None}),
    ],
)
def test_a_sequence_keeps_every_value(read, values, expected):
    assert {value for (value,) in read({"actual": values}, "actual")} == expected


def test_a_matrix_gives_a_column_for_each_of_its_own(read):
    assert read({"actual": np.array([[0, 1], [1, 1]])}, "actual_0 actual_1") == {(0, 1): 1, (1, 1): 1}


def test_a_late_value_of_another_type_in_pandas_is_kept(read):
    frame = pd.DataFrame({"actual": [1] * 5000 + [0.5, "007", ["a"], None] + [1] * 5000})
    assert read(frame, "actual") == {("1",): 10_000, ("0.5",): 1, ("007",): 1, ('["a"]',): 1, (None,): 1}


def test_pandas_times_keep_their_zone(read):
    frame = pd.DataFrame({"at": pd.to_datetime(["2026-01-31 12:00"]).tz_localize("Asia/Tokyo")})
    assert read(frame, "at") == {(datetime(2026, 1, 31, 3, tzinfo=UTC),): 1}


def test_a_lazy_frame_computes_only_the_columns_that_are_used(read):
    frame = pl.LazyFrame(COLUMNS).with_columns(broken=pl.col("actual").cast(pl.Int64))
    assert read(frame).total() == 3
    with pytest.raises(InputError, match="the frame cannot be read"):
        read(frame, "broken")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"actual": [1, 2], "predicted": [1]}, "actual has 2 values, predicted has 1 value"),
        ({"actual": "cat"}, '"actual" is a str'),
        ({"actual": {1, 2}}, '"actual" is a set'),
        ({"actual": np.zeros((1, 1, 1))}, "3 dimensions"),
        (pl.DataFrame(), "no columns"),
        (pd.DataFrame(), "no columns"),
        ([1, 2], "The source is a list"),
    ],
)
def test_what_is_no_table_is_refused(read, source, message):
    with pytest.raises(InputError, match=message):
        read(source)
