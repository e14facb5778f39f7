import io
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from fourfold.errors import InputError

ONE_ROW = "actual,predicted\na,b\n"


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(content := io.BytesIO())
    return content.getvalue()


def test_files_may_order_and_spell_their_columns_differently(read, saved):
    paths = [saved(ONE_ROW, "a.csv"), saved("Predicted;extra;ACTUAL\nb;x;a\n", "b.csv")]
    assert read(paths) == {("a", "b"): 2}
    with pytest.raises(InputError, match=r'a\.csv has no column "extra"'):
        read(paths, "extra")


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ([1], [0.6], {1.0, 0.6}),
        ([1], ["007"], {"1", "007"}),
        ([None], ["a"], {None, "a"}),
        (pl.Series([1], dtype=pl.Int8), [1000], {1, 1000}),
        (pl.Series([0.7], dtype=pl.Float32), [0.1], {0.7, 0.1}),
    ],
)
def test_parquet_files_of_different_types_keep_their_values(read, saved, first, second, values):
    paths = [saved(parquet(actual=first), "a.parquet"), saved(parquet(Actual=second), "b.parquet")]
    assert {value for (value,) in read(paths, "actual")} == values


def test_types_that_do_not_mix_are_refused_if_the_column_is_used(read, saved):
    paths = [saved(parquet(id=[1], actual=[True]), "a.parquet"), saved(parquet(id=[2], actual=[2]), "b.parquet")]
    assert read(paths, "id").total() == 2
    with pytest.raises(InputError, match=r"BOOLEAN in a\.parquet but BIGINT in b\.parquet"):
        read(paths, "actual")


def test_parquet_keeps_its_types_and_nested_fields(read, saved):
    path = saved(parquet(actual=[[1, 2]], output=[{"label": 3}], a=["low"], A=["high"]), "in.parquet")
    assert read(path, "actual output.label a") == {((1, 2), 3, "low"): 1}


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data[:4] + b"\xff" * 60 + data[64:]])
def test_a_damaged_parquet_file_is_refused(read, saved, damage):
    with pytest.raises(InputError, match=r"in\.parquet cannot be read"):
        read(saved(damage(parquet(actual=range(100), predicted=range(100))), "in.parquet"))


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_arrow_files_are_read_whole_or_refused(read, saved, write):
    write(pl.DataFrame({"actual": [1], "predicted": [2]}), "in[1].arrow")
    assert read("in[1].arrow") == {(1, 2): 1}
    with pytest.raises(InputError, match=r"cut\.arrow"):
        read(saved(Path("in[1].arrow").read_bytes()[:-40], "cut.arrow"))


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", "actual,file_index\na,0\n"),
        ("jsonl", '{"actual": "a", "file_index": 0}'),
        ("parquet", parquet(actual=["a"], file_index=[0])),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_partition_folders_add_columns_and_overwrite_none(read, saved, suffix, content):
    for region in ("north%2Feast", "007", "__HIVE_DEFAULT_PARTITION__"):
        saved(content, f"out/region={region}/Actual=zzz/part-0.{suffix}")
    assert set(read("out", "actual region")) == {("a", "north/east"), ("a", "007"), ("a", None)}


def test_a_folder_gives_its_data_files(read, saved):
    for name in ("a.csv", "deep/b.CSV", ".hidden.csv", "_temporary/c.csv", "_SUCCESS", "README.md"):
        saved(ONE_ROW, f"out/{name}")
    saved("", "out/failed.csv")
    assert read("out") == {("a", "b"): 2}
    assert read.notes == [
        "Left out 1 file of no known format: out/README.md.",
        "Left out 1 empty file: out/failed.csv.",
    ]


def test_a_file_named_twice_is_read_once(read, saved):
    assert read([saved(ONE_ROW), "./in.csv", "*.csv"]) == {("a", "b"): 1}


def test_two_formats_in_a_folder_are_refused(read, saved):
    saved(ONE_ROW, "out/a.csv")
    saved(parquet(actual=["a"]), "out/a.parquet")
    with pytest.raises(InputError, match="Choose one format"):
        read("out")


@pytest.mark.parametrize(
    "source",
    # The table's own folder goes to deltalake, which finds this log unreadable.
    ["lake", pytest.param("lake/table", marks=pytest.mark.services), "lake/table/day=1", "lake/**/*.parquet"],
)
def test_a_delta_table_is_never_globbed(read, saved, source):
    saved("{}", "lake/table/_delta_log/0.json")
    saved(parquet(actual=["a"]), "lake/table/day=1/part-0.parquet")
    with pytest.raises(InputError, match="Delta table"):
        read(source)


@pytest.mark.parametrize("name", ["r[1].csv", "r?.csv", "it's (2); é/r.CSV", "r.txt", "r"])
def test_any_file_name_means_that_file(read, saved, name):
    saved("actual,predicted\nwrong,wrong\n", "r1.csv")
    assert read(Path(saved(ONE_ROW, name))) == {("a", "b"): 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [("inn.csv", "does not exist. Did you mean in.csv"), ("*.tsv", "No file matches"), ("empty", "no data files")],
)
def test_a_source_that_is_not_there_is_refused(read, saved, source, message):
    saved(ONE_ROW)
    Path("empty").mkdir()
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("pattern", "files", "name"),
    [
        ("out/*.csv", ["out/churn_2026-01-01.csv", "out/churn_2026-01-02.csv", "out/churn_2027-03-04.csv"], "churn"),
        ("out/*.csv", ["out/v2_north.csv", "out/v2_nowhere.csv", "out/v2_south.csv"], "v2"),
        ("out/*.csv", ["out/part-00000-ab.csv", "out/part-00001-cd.csv", "out/part-00010-ef.csv"], "out"),
        (
            "out/*/*/*",
            [f"out/year=2026/month={month}/0.csv" for month in (1, 2)] + ["out/year=2027/month=1/0.csv"],
            "out",
        ),
    ],
)
def test_name_and_identity_last_as_files_are_added_and_whoever_expands_the_glob(read, saved, pattern, files, name):
    first_night = read.open([saved(ONE_ROW, file) for file in files[:2]])
    saved(ONE_ROW, files[2])
    next_night = read.open(pattern)
    assert (first_night.name, first_night.identity) == (name, next_night.identity)
    assert next_night.name == name


def test_files_of_one_name_in_two_folders_are_two_sources(read, saved):
    first, second = (read.open(saved(ONE_ROW, f"{folder}/churn.v2.csv")) for folder in "ab")
    assert first.name == second.name == "churn.v2"
    assert first.identity != second.identity


def test_parquet_and_csv_import_no_frame_library(saved):
    script = """if True:
        import contextlib, sys
        from fourfold import engine, job
        from fourfold.read import source, sources
        with contextlib.ExitStack() as cleanup:
            reading = source.Reading(job.Job(), engine.connect(), cleanup)
            for path in sys.argv[1:]:
                reading.connection.execute(sources.open_source(path, reading).select({"a": "actual"})).fetchall()
        print(*{"polars", "numpy", "pandas", "pyarrow", "sqlglot"} & set(sys.modules))"""
    paths = [saved(ONE_ROW), saved(parquet(actual=[1]), "in.parquet")]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split() == []
