import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest

from fourfold.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FOURFOLD_DB", raising=False)
    return tmp_path


@pytest.fixture
def write(folder):
    """write("in.csv", "actual,predicted", "a,b") makes a file of those lines."""

    def write_lines(name, *lines):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", "utf-8")
        return path

    return write_lines


@pytest.fixture
def cli(folder, monkeypatch, capfd):
    """Runs a command line in this process and checks its exit code."""

    def run(line, exits=0):
        monkeypatch.setattr(sys, "argv", ["fourfold", *shlex.split(line)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        outcome = Outcome(stop.value.code or 0, *capfd.readouterr())
        assert outcome.code == exits, outcome
        return outcome

    return run


@pytest.fixture
def stored(folder):
    """Queries the default store through a plain read-only connection."""

    def query(sql):
        with duckdb.connect(str(Path("fourfold.duckdb").resolve()), read_only=True) as connection:
            return connection.execute(sql).fetchall()

    return query
