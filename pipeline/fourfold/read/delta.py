"""Delta tables, whose log says which rows of which files are current."""

from collections.abc import Callable
from pathlib import Path

from fourfold.errors import FourfoldError, InputError
from fourfold.read.drivers import driver, replacing_errors
from fourfold.read.failures import first_line
from fourfold.read.frames import polars_table
from fourfold.read.source import Reading, Source
from fourfold.read.tables import Table, Tables


def open_delta(place: str, reading: Reading) -> Source:
    path = Path(place).expanduser().resolve()
    table = delta_table(
        str(path), place, reading, lambda error: InputError(f"{place} cannot be read as Delta: {first_line(error)}.")
    )
    return Tables([table], reading, name=path.name, description=place, identity=str(path))


def delta_table(
    uri: str,
    place: str,
    reading: Reading,
    explain: Callable[[Exception], FourfoldError],
    storage: dict[str, str] | None = None,
) -> Table:
    import polars as pl

    deltalake = driver("deltalake", "delta")
    with replacing_errors(explain):
        # One version for every scan of the run, whatever is written meanwhile.
        version = deltalake.DeltaTable(uri, storage_options=storage).version()
        frame = pl.scan_delta(uri, version=version, storage_options=storage, credential_provider=None)
        frame.head(0).collect()
    return polars_table(frame, place, reading)
