from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from fourfold.engine import connect, session
from fourfold.job import Job
from fourfold.read.columns import find_column
from fourfold.read.failures import explained_by, tidily
from fourfold.read.source import Reading
from fourfold.read.sources import open_source


class Reader:
    """Reads a source as a run does, and keeps the source and the notes of the last reading."""

    def __init__(self, connection, cleanup):
        self.connection, self.cleanup = connection, cleanup

    def open(self, source, **options):
        reading = Reading(Job(source=source, **options), self.connection, self.cleanup)
        self.source, self.notes = open_source(source, reading), reading.notes
        return self.source

    def __call__(self, source, columns="actual predicted", **options):
        """The rows, counted, since they come in no particular order."""
        opened = self.open(source, **options)
        found = {name: find_column(name, opened.columns, opened.description, "--by") for name in columns.split()}

        def rows():
            with explained_by([opened]):
                query = opened.select(found, options.get("where"))
                return Counter(map(frozen, self.connection.execute(query).fetchall()))

        first, second = tidily(rows), rows()
        assert first == second, "a query may be run more than once"
        return first


def frozen(row):
    return tuple(tuple(cell) if isinstance(cell, list) else cell for cell in row)


@pytest.fixture(scope="session")
def reading_database():
    return connect()


@pytest.fixture
def read(reading_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with session(reading_database) as connection, ExitStack() as cleanup:
        yield Reader(connection, cleanup)


@pytest.fixture
def saved(read):
    """Writes text or bytes to a file in the working folder, and gives its name."""

    def save(content, name="in.csv"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save
