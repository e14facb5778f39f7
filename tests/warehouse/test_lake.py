"""Delta tables, and objects on S3."""

import gzip
import io
import json
import struct
import zlib
from pathlib import Path

import polars as pl
import pytest

from fourfold import evaluate
from support import predictions, same_views
from warehouse.servers import LOOPBACK, PASSWORD, free_port

pytestmark = pytest.mark.services

ROWS = predictions(0)
JOB = {"by": "shop", "time": "ts", "weight": "w"}
VIEWS = ("summary", "slice_class_metrics", "period_summary")


def put(bucket, key, frame):
    content = io.BytesIO()
    frame.write_parquet(content) if key.endswith(".parquet") else frame.write_csv(content)
    bucket.put_object(Key=key, Body=(gzip.compress if key.endswith(".gz") else bytes)(content.getvalue()))


@pytest.fixture
def delta(need, folder):
    need("deltalake")
    import deltalake

    def write(name):
        deltalake.write_deltalake(name, ROWS, partition_by="shop")
        deltalake.DeltaTable(name).delete("id % 3 = 0")
        return ROWS.filter(pl.col("id") % 3 != 0)

    return write


def test_deleted_rows_of_a_delta_table_stay_deleted(delta):
    kept = delta("birds")
    result = evaluate("birds", **JOB)
    same_views(result, evaluate(kept, **JOB), VIEWS)
    assert result.summary()["model"][0] == "birds"


def test_rows_in_a_deletion_vector_stay_deleted(need, folder):
    """deltalake rewrites a file where Spark would mark its rows, so the mark is written here."""
    need("deltalake")
    ROWS.write_delta("birds", delta_write_options={"configuration": {"delta.enableDeletionVectors": "true"}})
    log = folder / "birds/_delta_log"
    [added] = [json.loads(line)["add"] for line in next(log.glob("*.json")).open() if line.startswith('{"add"')]
    # One roaring bitmap, with one container that holds rows 0, 1 and 2.
    bitmap = struct.pack("<IQI IIHHI 3H", 1681511377, 1, 0, 12346, 1, 0, 2, 16, 0, 1, 2)
    marks = folder / "birds/marks.bin"
    marks.write_bytes(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": marks.as_uri(), "offset": 1, "sizeInBytes": len(bitmap)}
    actions = [
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector | {"cardinality": 3}}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    same_views(evaluate("birds", **JOB), evaluate(ROWS[3:], **JOB), VIEWS)


def test_the_files_of_a_delta_table_are_refused(delta, cli):
    delta("birds")
    assert "is a Delta table" in cli("run 'birds/*/*.parquet'", exits=2).err


def test_a_delta_table_that_lost_a_file_or_its_log_lands_nothing(delta, cli):
    delta("birds")
    for file in Path("birds/shop=x").iterdir():
        file.unlink()
    assert "birds cannot be read" in cli("run birds", exits=2).err
    Path("broken/_delta_log").mkdir(parents=True)
    assert "broken cannot be read as Delta" in cli("run broken", exits=2).err
    assert not Path("fourfold.duckdb").exists()


def test_a_delta_table_on_s3(delta, s3, cli):
    kept = delta("birds")
    for file in filter(Path.is_file, Path("birds").rglob("*")):
        s3.upload_file(file, f"tables/{file}")
    same_views(evaluate("s3://lake/tables/birds/", **JOB), evaluate(kept, **JOB), VIEWS)
    for files in ("tables/birds/shop=x", "tables/birds/**/*.parquet", "tables/"):
        assert "is a Delta table" in cli(f"run 's3://lake/{files}'", exits=2).err


@pytest.mark.parametrize("ending", ["parquet", "csv", "csv.gz"])
def test_objects_are_read_like_files(s3, ending):
    for (shop,), rows in ROWS.group_by("shop"):
        folder = f"birds/shop={shop or '__HIVE_DEFAULT_PARTITION__'}"
        put(s3, f"{folder}/0.{ending}", rows[:9].drop("shop"))
        put(s3, f"{folder}/1.{ending}", rows[9:].drop("shop").select(pl.col("predicted"), pl.exclude("predicted")))
    for key in ("birds/_temporary/0", "birds-old/0"):
        put(s3, f"{key}.{ending}", ROWS)
    s3.put_object(Key="birds/_SUCCESS", Body=b"")
    for url in ("s3://lake/birds", "s3://lake/birds/", f"s3://lake/birds/**/*.{ending}"):
        result = evaluate(url, **JOB)
        same_views(result, evaluate(ROWS, **JOB), VIEWS)
        assert result.summary()["model"][0] == "birds"


@pytest.mark.parametrize("key", ["a b+é [1].parquet", "at=00%3A00/a.parquet", "a#b?.parquet"])
def test_any_key_can_be_read(s3, key):
    put(s3, f"odd/{key}", ROWS)
    assert evaluate("s3://lake/odd").summary()["n"][0] == len(ROWS)


def test_the_truth_may_be_on_s3(s3):
    put(s3, "truth.csv", ROWS.select("id", "actual"))
    same_views(evaluate(ROWS.drop("actual"), id="id", truth="s3://lake/truth.csv"), evaluate(ROWS), ["summary"])


def test_bad_objects_exit_2(s3, cli):
    s3.put_object(Key="ragged.csv", Body=b"actual,predicted\na,a\nb,b,b\n")
    s3.put_object(Key="torn.parquet", Body=b"PAR1 and then nothing")
    assert "s3://lake/ragged.csv, line 3" in cli("run s3://lake/ragged.csv", exits=2).err
    assert "s3://lake/torn.parquet cannot be read" in cli("run s3://lake/torn.parquet", exits=2).err
    assert "No object matches s3://lake/nope" in cli("run s3://lake/nope", exits=2).err
    assert "NoSuchBucket" in cli("run s3://pond/a.csv", exits=2).err


def test_no_server_or_no_credentials_exits_4(s3, cli, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{LOOPBACK}:{free_port()}")
    assert "Could not connect" in cli("run s3://lake/a.csv", exits=4).err
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    assert "no credentials" in cli("run s3://lake/a.csv", exits=4).err


def test_an_object_that_goes_during_the_run_exits_4(s3, cli, monkeypatch):
    from fourfold import run

    def stage_after_deleting(*arguments, stage=run.stage):
        s3.Object("a/1.parquet").delete()
        return stage(*arguments)

    for part in "01":
        put(s3, f"a/{part}.parquet", ROWS)
    monkeypatch.setattr(run, "stage", stage_after_deleting)
    assert "nothing landed" in cli("run s3://lake/a", exits=4).err


def test_the_keys_do_not_reach_the_store(s3, cli, stored):
    put(s3, "a.parquet", ROWS)
    cli("run s3://lake/a.parquet")
    assert stored("select model, source from runs") == [("a", "s3://lake/a.parquet")]
    assert PASSWORD not in str(stored("from fourfold_runs"))
