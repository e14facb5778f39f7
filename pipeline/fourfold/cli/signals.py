"""Stop at once on Ctrl-C, SIGTERM or SIGHUP, and leave no drafts. The store is safe at any moment, as after a kill."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
STOPPING = threading.RLock()
HANDLER_SECONDS = 0.5  # how long the main thread has to answer a signal itself


def stop(number: int, frame: object = None) -> None:
    with STOPPING:
        if scratch := sys.modules.get("fourfold.disk.scratch"):  # If it was never imported, there are no drafts.
            with suppress(AttributeError):
                scratch.remove_all()
        with suppress(OSError):
            os.write(2, f"\nStopped by {signal.Signals(number).name}.\n".encode())
        if threading.current_thread() is threading.main_thread():  # A shell ends its loop only if the signal kills.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        os._exit(128 + number)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Python runs a handler only between calls, so a thread listens too: a driver's query may take hours."""
    heeded = [number for number in SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]  # nohup ignores one.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def listen() -> None:
        with receiver:
            for received in iter(lambda: receiver.recv(1), b""):
                if received[0] in heeded:
                    time.sleep(HANDLER_SECONDS)
                    stop(received[0])

    threading.Thread(target=listen, daemon=True).start()
    handlers = {number: signal.signal(number, stop) for number in heeded}
    wakeup = signal.set_wakeup_fd(sender.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup)
        sender.close()
        for number, handler in handlers.items():
            signal.signal(number, handler)
