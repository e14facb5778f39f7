"""An empty store to copy, kept beside the compiled macros. Creating the views takes longer than most runs."""

import os
from contextlib import suppress
from pathlib import Path

import duckdb

from fourfold import engine
from fourfold.engine import Connection
from fourfold.errors import FourfoldError
from fourfold.sql_models import CACHE
from fourfold.store import catalog
from fourfold.store.file import StoreFile
from fourfold.store.transaction import changing

SECONDS_TO_WAIT = 5


def blank_store(database: Connection) -> Path | None:
    """None where it cannot be kept, as in an installation that this user may only read."""
    path = CACHE / f"blank-{catalog.FORMAT_VERSION}-{catalog.digest()}-{duckdb.__version__}.duckdb"
    if not path.exists() and os.access(CACHE, os.W_OK):
        with suppress(FourfoldError, OSError), engine.session(database) as connection:
            file = StoreFile(path, SECONDS_TO_WAIT)
            with file.writing(connection) as is_new, changing(connection, file.place, is_new):
                pass
            for outdated in set(CACHE.glob("*blank-*")) - set(CACHE.glob(f"*{path.name}*")):
                outdated.unlink()
    return path if os.access(path, os.R_OK) else None
