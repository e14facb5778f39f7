"""The entry point: the one place where an exception becomes a message and an exit code."""

import atexit
import gc
import io
import os
import sys

from fourfold.errors import FourfoldError


def main() -> None:
    # Imports make many objects and little garbage, and at exit there is no point in looking for it.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from fourfold.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # cron often sets no locale, and whoever reads its mail is better served by UTF-8 than by escapes.
            stream.reconfigure(encoding="utf-8" if stream.encoding == "ascii" else None, errors="backslashreplace")
    try:
        app(prog_name="fourfold")
    except SystemExit as stop:
        # The parser exits 1 when it is interrupted or its pipe is closed, but 1 must only ever mean a failed rule.
        sys.exit(FourfoldError.exit_code if stop.code == 1 else stop.code)
    except Exception as error:
        if os.environ.get("FOURFOLD_DEBUG") and not isinstance(error, FourfoldError):
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(complain(error))


def complain(error: Exception) -> int:
    """Print the error, and give its exit code."""
    from fourfold.present.cells import harmless

    known = isinstance(error, FourfoldError)
    text = str(error) if known else f"{type(error).__name__}: {error} (FOURFOLD_DEBUG=1 shows where)"
    print("error: " + "\n".join(map(harmless, text.split("\n"))), file=sys.stderr)
    return error.exit_code if isinstance(error, FourfoldError) else FourfoldError.exit_code
