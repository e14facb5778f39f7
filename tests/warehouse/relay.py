"""relay.py PORT BYTES: prints its own port, and relays one connection until the server has sent so many bytes."""

import select
import socket
import sys

port, remaining = map(int, sys.argv[1:])
with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
        while remaining > 0:
            sender = select.select([client, server], [], [])[0][0]
            if not (data := sender.recv(4096)):
                break
            (client if sender is server else server).sendall(data)
            remaining -= len(data) * (sender is server)
