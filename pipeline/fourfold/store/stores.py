"""The two places where results live: a file, or the temporary tables of one connection."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, cached_property

from fourfold import engine
from fourfold.definition import History
from fourfold.engine import Connection
from fourfold.errors import InputError
from fourfold.fold.stage import Staged
from fourfold.job import MEMORY, Location
from fourfold.periods import Window
from fourfold.store import catalog, land
from fourfold.store.file import StoreFile
from fourfold.store.land import Origin
from fourfold.store.prepared import MAX_ROWS, Fetched, Packed, Statements
from fourfold.store.selection import Selection, all_models

SHARED_LOCK = threading.Lock()


class Store(ABC):
    place: str
    connection: Connection  # where a run is staged

    @abstractmethod
    def staging(self) -> AbstractContextManager[Connection]:
        """The connection on which a run is read and folded."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """A connection that sees one whole state of the tables and macros."""

    def reading_views(self) -> AbstractContextManager[Connection]:
        """The same, with the views."""
        return self.reading()

    @abstractmethod
    def history(self, origin: Origin) -> History: ...

    def fetch_counts(self, connection: Connection, query: str, fetch: Callable[[Connection, str], Fetched]) -> Fetched:
        """Run a query that reads only folded rows and listed classes."""
        return fetch(connection, query)

    def delete(self, choose: Callable[[Connection], list[int]]) -> list[int]:
        """Delete runs with one of the functions in `upkeep`, and give their space back. Gives their ids."""
        raise InputError(f"{self.place} keeps nothing, so there is nothing to delete.")

    @abstractmethod
    def landing(self, staged: Staged, origin: Origin) -> AbstractContextManager[tuple[Selection, list[str]]]:
        """Gives the run's rows, and notes. An exception inside it undoes the run."""


@cache
def shared_catalog() -> Connection:
    """Creating the macros costs more than a small evaluation, so each process does it once."""
    connection = engine.connect()
    connection.execute(catalog.in_memory()[0])
    return connection


@cache
def add_shared_views() -> None:
    shared_catalog().execute(catalog.in_memory()[1])


@cache
def shared_statements() -> Statements:
    return Statements(engine.session(shared_catalog()))


class MemoryStore(Store):
    place = MEMORY

    def __init__(self) -> None:
        with SHARED_LOCK:
            self.connection = engine.session(shared_catalog())
        self.lock = threading.RLock()

    def reading_views(self) -> AbstractContextManager[Connection]:
        with SHARED_LOCK:
            add_shared_views()
        return self.reading()

    def staging(self) -> AbstractContextManager[Connection]:
        return self.reading()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        engine.refuse_forked_process()
        with self.lock:
            yield self.connection

    @cached_property
    def packed(self) -> Packed | None:
        query = "select count(*) + coalesce(sum(len(label_sets.classes)), 0) from fourfold_folded"
        return Packed(self.connection) if engine.values(self.connection, query)[0] <= MAX_ROWS else None

    def fetch_counts(self, connection: Connection, query: str, fetch: Callable[[Connection, str], Fetched]) -> Fetched:
        if self.packed is None:
            return fetch(connection, query)
        return shared_statements().fetch(self.packed, query, fetch)

    def history(self, origin: Origin) -> History:
        return History()

    @contextmanager
    def landing(self, staged: Staged, origin: Origin) -> Iterator[tuple[Selection, list[str]]]:
        yield land.land_in_memory(self.connection, staged, origin), []


class FileStore(Store):
    """It holds the file only during a call, so an object left lying about blocks no one."""

    def __init__(self, location: Location, wait: float) -> None:
        self.file = StoreFile(location, wait)
        self.place = self.file.place
        self.database = engine.connect()

    @contextmanager
    def staging(self) -> Iterator[Connection]:
        with engine.session(self.database) as self.connection:
            self.connection.execute(catalog.staging_macros())
            yield self.connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if not self.file.exists():
            raise InputError(f"there is no store at {self.place}. Land a run first, or name the store with --db.")
        with engine.session(self.database) as connection:
            with self.file.reading(connection):
                meta = catalog.read_meta(connection, self.place)
                if meta is None:
                    raise InputError(f"{self.place} is a DuckDB file, but no run has landed in it. Check --db.")
                if catalog.is_fresh(meta):
                    yield connection
                    return
            with self.writing(connection):
                pass
            with self.file.reading(connection):
                yield connection

    @contextmanager
    def writing(self, connection: Connection, columns: Mapping[str, Sequence[str]] | None = None) -> Iterator[None]:
        with self.file.writing(connection) as is_new:
            if catalog.prepare(connection, self.place, columns or {}, is_new):
                for selection in all_models(connection):  # The cache came from the SQL that was just replaced.
                    land.refresh_scores(selection, Window())
            yield

    def delete(self, choose: Callable[[Connection], list[int]]) -> list[int]:
        with self.reading():  # Refuses a file that is no store, which writing would turn into one.
            pass
        with engine.session(self.database) as connection:
            with self.writing(connection):
                deleted = choose(connection)
            if deleted:
                self.file.compact(connection)
        return deleted

    def history(self, origin: Origin) -> History:
        if not self.file.exists():
            return History()
        with self.file.reading(self.connection):
            meta = catalog.read_meta(self.connection, self.place)
            if meta is None or catalog.is_fresh(meta):
                return land.read_history(self.connection, origin) if meta else History()
        with self.reading() as connection:
            return land.read_history(connection, origin)

    @contextmanager
    def landing(self, staged: Staged, origin: Origin) -> Iterator[tuple[Selection, list[str]]]:
        with self.writing(self.connection, land.needed_columns(staged)):
            yield land.land(self.connection, staged, origin)


def open_store(location: Location, wait: float) -> Store:
    return MemoryStore() if os.fspath(location) == MEMORY else FileStore(location, wait)
