"""Write files so that no reader ever sees half of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from fourfold.errors import UnavailableError


@contextmanager
def replacing(place: Path) -> Iterator[Callable[[Path], Path]]:
    """Gives a function that names a draft for a file. Only when all drafts are written do they take their places."""
    drafts: dict[Path, Path] = {}

    def draft(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Hidden, and with an ending that no reader's *.parquet matches.
        return drafts.setdefault(path, path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft"))

    try:
        yield draft
        if folders := [path for path in drafts if path.is_dir()]:
            raise IsADirectoryError(f"{folders[0]} is a folder")
        for path, written in drafts.items():
            written.replace(path)
    except (OSError, duckdb.IOException) as error:
        raise UnavailableError(f"cannot write {place}, which keeps what it had: {error}") from None
    finally:
        for written in drafts.values():
            written.unlink(missing_ok=True)
