"""What every remote source needs: its optional driver, and errors that give no secret away."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from fourfold.errors import FourfoldError, InputError, is_interruption


def driver(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this source needs a driver that is not installed ({str(error).splitlines()[0]}). "
            f"In a clone of fourfold, run: pip install '.[{extra}]'"
        ) from None


def quietly(release: Callable[[], object]) -> None:
    """Let go of something on a server. The connection may be cut, and there is nothing to commit."""
    with suppress(Exception):
        release()


@contextmanager
def replacing_errors(explain: Callable[[Exception], FourfoldError]) -> Iterator[None]:
    """A driver's exception may quote a secret, so it is not kept even as the context of ours."""
    try:
        yield
    except FourfoldError:
        raise
    except Exception as error:
        if is_interruption(error):
            raise
        failure = explain(error)
        try:
            raise failure from None
        finally:
            failure.__context__ = None
