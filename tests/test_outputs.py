"""What fourfold writes replaces only its own earlier output, and leaves nothing behind."""

import gzip
import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from fourfold import evaluate
from fourfold.disk import scratch
from support import DATA, FOURFOLD

ANIMALS = DATA / "animals.csv"
ACCESS_LIST = "system.posix_acl_access"


@pytest.mark.parametrize("target", ["in.csv", "mine.html", "fourfold.duckdb", "link", ".", "/dev/null"])
@pytest.mark.parametrize("command", ["run in.csv --model c", "report a", "compare a b"])
def test_a_page_replaces_no_other_file(cli, write, folder, command, target):
    write("in.csv", "actual,predicted", "a,a", "b,a")
    write("mine.html", "<!doctype html>", "<title>Notes on fourfold</title>")
    Path("link").symlink_to("in.csv")
    for model in "ab":
        evaluate("in.csv", db="fourfold.duckdb", model=model)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "no page of fourfold's" in cli(f"{command} --html {target}", exits=2).err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_page_replaces_an_empty_file_or_a_page_and_keeps_a_link(cli):
    Path("page.html").touch()
    Path("latest.html").symlink_to("page.html")
    for model in ("first", "second"):
        cli(f"run {ANIMALS} --model {model} --html latest.html")
    assert (Path("latest.html").is_symlink(), "<title>second" in Path("page.html").read_text()) == (True, True)


def test_an_export_over_a_users_file_is_refused_before_the_run_lands(cli, write):
    write("bi/summary.parquet", "mine")
    assert "summary.parquet" in cli(f"run {ANIMALS} --export bi", exits=2).err
    assert not Path("fourfold.duckdb").exists()


def access_list(user):
    """As `setfacl -m user:USER:r` would leave a file of mode 640."""
    entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 4, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.parametrize("with_list", [False, True])
def test_what_is_replaced_keeps_its_permissions(cli, with_list):
    line = f"run {ANIMALS} --export bi --html page.html"
    cli(line)
    files = [Path(name) for name in ("fourfold.duckdb", "page.html", "bi/facts/coverage.parquet")]
    for path in files:
        path.chmod(0o640)
        if with_list:
            try:
                os.setxattr(path, ACCESS_LIST, access_list(5001))
            except (OSError, AttributeError):
                pytest.skip("this file system has no access lists")
    before = [path.stat().st_ino for path in files]
    with duckdb.connect("fourfold.duckdb", read_only=True):  # So the store is copied and renamed too.
        cli(line)
    for path, inode in zip(files, before, strict=True):
        assert (path.stat().st_ino != inode, path.stat().st_mode & 0o777) == (True, 0o640)
        assert not with_list or os.getxattr(path, ACCESS_LIST) == access_list(5001)


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


@pytest.fixture
def slow_run(folder):
    """A run that has unpacked its input and is in the middle of a long query."""
    Path("tmp").mkdir()
    Path("in.csv.gz").write_bytes(gzip.compress(b"actual,predicted\n" + b"a,a\n" * 500_000))
    slow = "md5(repeat(actual, 100000)) <> predicted"
    environment = os.environ | {"TMPDIR": str(folder / "tmp")}
    command = [FOURFOLD, "run", "in.csv.gz", "--where", slow]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        while process.poll() is None and not any(path.stat().st_size for path in files_in("tmp")):
            time.sleep(0.05)
        time.sleep(1)
        assert process.poll() is None, process.stderr.read()
        yield process, environment
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_and_leaves_no_copy_of_the_input(slow_run, number):
    process, _ = slow_run
    process.send_signal(number)
    assert process.communicate(timeout=30)[1].strip() == f"Stopped by {number.name}."
    assert process.returncode in (-number, 128 + number)  # A shell shows both as the second.
    assert list(Path("tmp").iterdir()) == []


def test_the_next_run_removes_what_a_killed_one_left_but_not_a_live_ones(slow_run):
    process, environment = slow_run
    other_run = [FOURFOLD, "run", ANIMALS, "--db", ":memory:"]
    live = files_in("tmp")
    subprocess.run(other_run, env=environment, check=True, capture_output=True)
    assert files_in("tmp") == live
    process.kill()
    process.wait()
    subprocess.run(other_run, env=environment, check=True, capture_output=True)
    assert files_in("tmp") == []


def test_the_next_export_removes_the_drafts_of_a_killed_one(cli):
    cli(f"run {ANIMALS} --export bi")
    before = sorted(Path("bi").rglob("*"))
    script = """import os, pathlib, fourfold
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), 9)
fourfold.open().export("bi")"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert len(list(Path("bi").rglob("*.draft"))) > 10
    cli("export bi")
    assert sorted(Path("bi").rglob("*")) == before


@pytest.mark.parametrize("files", [[], [scratch.UNCLAIMED]])
def test_a_draft_folder_that_was_killed_before_or_after_its_lock_is_removed(folder, files):
    left = folder / f"{scratch.PREFIX}killed"
    left.mkdir()
    for name in files:
        (left / name).touch()
    evaluate(DATA / "animals.csv", db="s.duckdb")
    assert not list(folder.glob("*draft*"))


def test_a_draft_folder_that_is_swept_before_it_has_its_lock_is_made_again(folder, monkeypatch):
    claim, swept = scratch.claim, []

    def claim_after_a_sweep(made, until):
        if not swept:
            scratch.sweep(folder)
            swept.append(made)
        return claim(made, until)

    monkeypatch.setattr(scratch, "claim", claim_after_a_sweep)
    with scratch.workspace(folder) as made:
        scratch.sweep(folder)
        assert list(folder.glob("*draft*")) == [made] != swept
