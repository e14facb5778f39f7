"""Objects on S3-compatible storage. Parquet is read in place, by column; any other format is downloaded."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Any

import duckdb

from fourfold.errors import FourfoldError, InputError, UnavailableError, listing
from fourfold.read.delta import delta_table
from fourfold.read.drivers import driver, replacing_errors
from fourfold.read.failures import first_line, unreadable
from fourfold.read.file_tables import file_tables, with_partitions
from fourfold.read.files import File, scratch_file, unpacked
from fourfold.read.frames import polars_table
from fourfold.read.paths import HIDDEN, IS_DELTA, data_files, format_by_name, partitions, stem
from fourfold.read.source import Reading, Source
from fourfold.read.tables import Table, Tables
from fourfold.redaction import redacted, remember

URL = re.compile(r"s3a?://(?P<bucket>[\w.-]+)(?:/(?P<key>(?:(?!\?[\w-]+=).)*))?", re.IGNORECASE)
TRANSPORT = re.compile(r"object.store|Generic S3|error sending request|Error performing|Server returned", re.IGNORECASE)
REQUESTS_AT_ONCE = 8


class Storage:
    """boto3 finds the credentials and the endpoint, and polars and deltalake are given the same."""

    def __init__(self, description: str) -> None:
        self.description = description
        boto3 = driver("boto3", "s3")
        with replacing_errors(self.explain):
            session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
            self.client = session.client("s3")
            if not (credentials := session.get_credentials()):
                raise UnavailableError(
                    f"there are no credentials for {description}. "
                    "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
                )
            keys = credentials.get_frozen_credentials()
        names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
        self.options = {name: value for name, value in zip(names, keys, strict=False) if value}
        for secret in self.options.values():
            remember(secret)

    def options_for(self, bucket: str) -> dict[str, str]:
        endpoint, region = self.client.meta.endpoint_url, self.client.meta.region_name
        if not re.fullmatch(r"https://s3[\w.-]*\.amazonaws\.com", endpoint):
            return self.options | {"aws_region": region, "aws_endpoint_url": endpoint, "aws_allow_http": "true"}
        # Unlike boto3, the other clients do not follow a bucket to its region.
        headers = self.client.list_objects_v2(Bucket=bucket, MaxKeys=0)["ResponseMetadata"]["HTTPHeaders"]
        return self.options | {"aws_region": headers.get("x-amz-bucket-region", region)}

    def explain(self, error: Exception) -> FourfoldError:
        cause = first_line(error)
        from_boto = type(error).__module__.startswith(("boto", "s3transfer"))
        if "NoSuchBucket" not in cause and (from_boto or TRANSPORT.search(str(error))):
            return UnavailableError(f"cannot read {self.description}, so nothing landed: {cause}.")
        return unreadable(self.description, error)

    def is_delta(self, bucket: str, folder: str) -> bool:
        try:
            prefix = f"{folder}/_delta_log/".removeprefix("./")
            return "Contents" in self.client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)
        except self.client.exceptions.ClientError:  # A policy may hide the folders above the data.
            return False

    def objects(self, bucket: str, pattern: str) -> dict[str, int]:
        """The size of each object that is this key, is under it or matches it, by URL."""
        fixed = pattern.partition("*")[0]
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=fixed)
        sizes = {found["Key"]: found["Size"] for page in pages for found in page.get("Contents", ())}
        stars = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
        glob = "".join(stars.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|\*)", pattern.rstrip("/")))
        fits = re.compile(f"{glob}(?:/.*)?" if glob else ".*").fullmatch
        logs = [key.partition("/_delta_log/")[0] for key in sizes if "/_delta_log/" in key]
        above = (str(folder) for folder in PurePosixPath(fixed + "_").parents)
        for table in [*set(logs), *(folder for folder in above if self.is_delta(bucket, folder))]:
            if table == "." or any(key.startswith(f"{table}/") and fits(key) for key in sizes):
                raise InputError(f"s3://{bucket}/{table} {IS_DELTA}. Give that URL alone.")
        start = fixed.rfind("/") + 1 if "*" in pattern else len(fixed)
        found = {
            f"s3://{bucket}/{key}": size
            for key, size in sizes.items()
            if fits(key) and not key.endswith("/") and not any(p.startswith(HIDDEN) for p in key[start:].split("/"))
        }
        if not found:
            raise InputError(f"No object matches s3://{bucket}/{pattern}.")
        return found

    def downloaded(self, place: str, reading: Reading) -> File:
        path = scratch_file(reading)
        with replacing_errors(self.explain):
            self.client.download_file(*bucket_and_key(place), str(path))
        return unpacked(place, path, reading)


class Objects(Tables):
    storage: Storage

    def explain(self, error: duckdb.Error) -> FourfoldError | None:
        error.args = (redacted(str(error)),)
        return self.storage.explain(error) if TRANSPORT.search(str(error)) else super().explain(error)


def bucket_and_key(url: str) -> tuple[str, str]:
    if not (parts := URL.fullmatch(url)):
        raise InputError(
            "the source is not a URL such as s3://bucket/folder/. It cannot be mixed with local files, and "
            "credentials go in the AWS_ environment variables or a profile."
        )
    return parts["bucket"], parts["key"] or ""


def open_s3(urls: Sequence[str], reading: Reading, is_truth: bool) -> Source:
    locations = [bucket_and_key(url) for url in urls]
    storage, (bucket, key) = Storage(listing(urls, 3) if urls[1:] else urls[0]), locations[0]
    root = os.path.commonprefix(list(urls)).partition("*")[0].rstrip("/-_.")  # noqa: RUF071
    with replacing_errors(storage.explain):
        is_delta = not urls[1:] and storage.is_delta(bucket, key.rstrip("/") or ".")
        sizes = {} if is_delta else {url: size for at in locations for url, size in storage.objects(*at).items()}
        options = storage.options_for(bucket)
    places = data_files(list(sizes), reading.notes)
    if is_delta:
        tables = [delta_table(f"s3://{bucket}/{key.rstrip('/')}", urls[0], reading, storage.explain, options)]
    elif all(format_by_name(place) == "parquet" and sizes[place] for place in places):
        with replacing_errors(storage.explain):
            tables = scanned_in_place(places, options, reading)
    else:
        tables = file_tables([storage.downloaded(place, reading) for place in places], reading, is_truth)
    source = Objects(tables, reading, name=stem(root) or "predictions", description=storage.description, identity=root)
    source.storage = storage
    return source


def scanned_in_place(places: Sequence[str], options: dict[str, str], reading: Reading) -> list[Table]:
    """Parquet objects are scanned together where their columns and `key=value` folders agree."""
    import polars as pl

    def scan(urls: list[str]) -> Any:
        return pl.scan_parquet(
            urls, glob=False, hive_partitioning=False, storage_options=options, credential_provider=None
        )

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        schemas = list(pool.map(lambda place: scan([place]).collect_schema(), places))
    groups = defaultdict(list)
    for place, schema in zip(places, schemas, strict=True):
        groups[str(list(schema.items())), str(partitions(place))].append(place)
    return [with_partitions(polars_table(scan(alike), alike[0], reading)) for alike in groups.values()]
