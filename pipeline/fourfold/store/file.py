"""Share one DuckDB file among writers and readers, so that no reader blocks a run and no crash loses one.

With no one else about, a writer works in the file, under DuckDB's own log. When read-only connections hold the file,
it works in a copy and renames that over it: they keep the snapshot that they opened.
"""

import os
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

import duckdb

from fourfold.engine import Connection, catalog_name, identifier, literal, values
from fourfold.errors import InputError, UnavailableError
from fourfold.job import Location

# BI drivers embed DuckDB 1.x, which cannot open a file in the default format of 2.0.
STORAGE_VERSION = "v1.5.0"
# File locks belong to a process, so its threads must take turns by other means.
THREAD_LOCKS: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)


class Busy(Exception):
    """Another connection has the file. The message says whose it is, if that is known."""


class StoreFile:
    def __init__(self, location: Location, wait: float) -> None:
        self.place = os.fspath(location)
        self.path = Path(location).expanduser().resolve()
        self.wait = wait
        self.draft = self.path.with_name(f".{self.path.name}.draft")
        self.name = catalog_name(self.path)
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise InputError(f"--db {self.place} must be a file in a folder that exists.")

    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @contextmanager
    def reading(self, connection: Connection) -> Iterator[None]:
        with THREAD_LOCKS[self.path], self.patiently(lambda: self.attached(connection, self.path, "read_only")):
            yield

    @contextmanager
    def writing(self, connection: Connection) -> Iterator[bool]:
        """One transaction. Gives whether the file is new."""
        with self.as_writer(lambda: self.writable(connection)) as is_new:
            connection.execute("begin")
            try:
                yield is_new
            except BaseException:
                with suppress(duckdb.Error):
                    connection.execute("rollback")
                raise
            connection.execute("commit")

    def compact(self, connection: Connection) -> None:
        """DuckDB reuses the blocks that a delete frees, but only a fresh file gives them back to the disk."""
        with self.as_writer(lambda: self.held(connection)), self.drafted(connection, copy=False):
            try:
                connection.execute(f"copy from database fourfold_original to {identifier(self.name)}")
            except duckdb.Error as error:  # As for a user's table with a foreign key to itself.
                raise UnavailableError(
                    f"the runs were deleted, but {self.place} could not be rewritten. Nothing else was lost, "
                    f"and later runs will reuse the space. DuckDB says: {error}"
                ) from None

    @contextmanager
    def as_writer(self, opening: Callable[[], AbstractContextManager[bool]]) -> Iterator[bool]:
        import sqlite3

        @contextmanager
        def in_turn() -> Iterator[bool]:
            # SQLite serves as a lock that works on every system and dies with its process.
            with closing(sqlite3.connect(self.path.with_name(f".{self.path.name}.lock"), timeout=0)) as lock:
                try:
                    lock.execute("pragma journal_mode = off").execute("begin exclusive")
                except sqlite3.OperationalError as error:
                    raise Busy if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else error from None
                self.discard_draft()
                with opening() as is_new:
                    yield is_new

        try:
            with THREAD_LOCKS[self.path], self.patiently(in_turn) as is_new:
                yield is_new
        except (
            duckdb.IOException,
            duckdb.FatalException,
            duckdb.TransactionException,
            OSError,
            sqlite3.Error,
        ) as error:
            raise UnavailableError(f"cannot write {self.place}, which keeps its last complete state: {error}") from None

    @contextmanager
    def patiently(self, opening: Callable[[], AbstractContextManager[bool]]) -> Iterator[bool]:
        deadline, holder = time.monotonic() + self.wait, "another fourfold run"
        with ExitStack() as stack:
            while True:
                try:
                    opened = stack.enter_context(opening())
                    break
                except Busy as busy:
                    holder = str(busy) or holder
                    if time.monotonic() >= deadline:
                        raise UnavailableError(
                            f"{self.place} is still open for writing in {holder} after {self.wait:g} s. "
                            "Close that connection or open it read-only, or allow longer with --wait."
                        ) from None
                    time.sleep(0.05)
            yield opened

    @contextmanager
    def writable(self, connection: Connection) -> Iterator[bool]:
        is_new = not self.exists()
        with ExitStack() as stack:
            if is_new:
                log_of(self.path).unlink(missing_ok=True)  # A deleted store's log must not be replayed into this one.
                stack.enter_context(self.drafted(connection, copy=False))
            else:
                try:
                    stack.enter_context(self.attached(connection, self.path, "read_write"))
                except Busy:
                    stack.enter_context(self.held(connection))
                    stack.enter_context(self.drafted(connection, copy=True))
            yield is_new

    @contextmanager
    def held(self, connection: Connection) -> Iterator[bool]:
        """Keep other writers out while the file is replaced."""
        with self.attached(connection, self.path, "read_only", "fourfold_original"):
            if not log_of(self.path).exists():
                yield False
                return
            # A dead writer's log goes in first, by itself: DuckDB knows to skip a log that is one checkpoint old.
            with self.drafted(connection, copy=True):
                pass
            log_of(self.path).unlink(missing_ok=True)
        with self.attached(connection, self.path, "read_only", "fourfold_original"):
            yield False

    @contextmanager
    def drafted(self, connection: Connection, copy: bool) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(self.discard_draft)
            options = f"storage_version {literal(STORAGE_VERSION)}"
            if copy:
                # It stays open until the rename: closing any descriptor of a file drops the process's lock on it.
                original = stack.enter_context(self.path.open("rb"))
                with self.draft.open("wb") as draft:
                    self.copy_permissions()
                    shutil.copyfileobj(original, draft, 1 << 20)
                if log_of(self.path).exists():
                    shutil.copyfile(log_of(self.path), log_of(self.draft))
                options = "read_write"
            with self.attached(connection, self.draft, options):
                self.copy_permissions()
                yield
            self.draft.replace(self.path)

    def copy_permissions(self) -> None:
        if self.path.exists():
            shutil.copymode(self.path, self.draft)
            for owner in (self.path.stat().st_uid, -1):
                with suppress(PermissionError, AttributeError):
                    os.chown(self.draft, owner, self.path.stat().st_gid)

    def discard_draft(self) -> None:
        self.draft.unlink(missing_ok=True)
        log_of(self.draft).unlink(missing_ok=True)

    @contextmanager
    def attached(self, connection: Connection, path: Path, options: str, name: str | None = None) -> Iterator[bool]:
        [outer] = values(connection, "select current_database()")
        alias = identifier(name or self.name)
        try:
            connection.execute(f"attach {literal(str(path))} as {alias} (type duckdb, {options}); use {alias}")
        except duckdb.Error as error:
            raise self.explained(error) from None
        try:
            yield False
            if options != "read_only":
                connection.execute(f"checkpoint {alias}")  # Detaching would swallow a full disk.
        finally:
            with suppress(duckdb.Error):
                connection.execute(f"use {identifier(outer)}; detach {alias}")

    def explained(self, error: duckdb.Error) -> Exception:
        if isinstance(error, duckdb.ResourceInUseException):
            return Busy(f"this process, {os.getpid()},")
        if re.search("Conflicting lock|Could not set lock|used by another process", str(error)):
            pid = re.search(r"PID (\d+)", str(error))
            return Busy(f"process {pid[1]}" if pid else "another process")
        if "not a valid DuckDB database" in str(error):
            return InputError(f"{self.place} is not a DuckDB file, and was left as it is. Choose another --db.")
        return UnavailableError(f"cannot open {self.place}: {error}")


def log_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")
