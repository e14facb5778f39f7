"""The entry point: the one place where an exception becomes a message and an exit code."""

import atexit
import gc
import io
import sys

import typer

from fourfold.cli.signals import stopping_cleanly
from fourfold.errors import FourfoldError, InputError, unexpected
from fourfold.redaction import redacted


def main() -> None:
    # Imports make many objects and little garbage, and at exit there is no point in looking for it.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # cron often sets no locale, and whoever reads its mail is better served by UTF-8 than by escapes.
            stream.reconfigure(encoding="utf-8" if stream.encoding == "ascii" else None, errors="backslashreplace")
    with stopping_cleanly():
        sys.exit(exit_code())


def exit_code() -> int:
    from fourfold.cli.commands import app

    try:
        return app(prog_name="fourfold", standalone_mode=False) or 0
    except SystemExit:  # The parser exits 1 when its pipe is closed, but 1 must only ever mean a failed rule.
        return FourfoldError.exit_code
    except typer.TyperException as error:
        usage = io.StringIO()
        error.show(usage)  # type: ignore[attr-defined]
        complain(usage.getvalue().rstrip())
        return InputError.exit_code
    except FourfoldError as error:
        complain(f"error: {error}")
        return error.exit_code
    except Exception as error:
        complain(f"error: {unexpected(error)}")
        return FourfoldError.exit_code


def complain(text: str) -> None:
    from fourfold.present.cells import harmless

    print("\n".join(map(harmless, redacted(text).split("\n"))), file=sys.stderr)
