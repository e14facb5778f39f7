"""What every remote source needs: its optional driver, and errors that give no secret away."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from fourfold.errors import FourfoldError, InputError


def driver(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this source needs a driver that is not installed ({str(error).splitlines()[0]}). "
            f"In a clone of fourfold, run: pip install '.[{extra}]'"
        ) from None


def without(secrets: Iterable[str], text: str) -> str:
    longest_first = sorted(filter(None, secrets), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), "***", text) if longest_first else text


@contextmanager
def replacing_errors(explain: Callable[[Exception], FourfoldError]) -> Iterator[None]:
    """A driver's exception may quote a secret, so it is not kept even as the context of ours."""
    try:
        yield
    except FourfoldError:
        raise
    except Exception as error:
        failure = explain(error)
        try:
            raise failure from None
        finally:
            failure.__context__ = None
