"""numpy's .npy files. Never with pickle, which would run code from the file."""

from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.read.failures import unreadable
from fourfold.read.files import File
from fourfold.read.frames import polars_table
from fourfold.read.sequences import by_class, frame_of
from fourfold.read.source import Reading
from fourfold.read.tables import Table


def loaded(file: File) -> Any:
    try:
        return np.load(file.path, allow_pickle=False)
    except (ValueError, EOFError, OSError) as error:
        advice = "Save an array of numbers or text, as with np.save(path, labels.astype(str))."
        raise unreadable(file.place, error, advice) from None


def npy_table(file: File, reading: Reading) -> Table:
    """A matrix has a column for each class, and a plain array the one column `column_1`."""
    array = loaded(file)
    if array.ndim not in (1, 2):
        raise InputError(f"{file.place} has {array.ndim} dimensions. Save a row for each example, as with reshape(-1).")
    if array.dtype.names:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.ndim == 2 and array.shape[1] > 1:
        columns = by_class(array, reading.job.classes)
    else:
        columns = {"column_1": array.ravel()}
    return polars_table(frame_of(columns), file.place, reading)
