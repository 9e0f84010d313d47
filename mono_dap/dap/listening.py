"""Picks the one client of a port from among those who connect to it."""

import os
import select
import socket
import sys
from contextlib import suppress

from mono_dap.dap.framing import Deframer, FramingError
from mono_dap.engine.mixed.peers import peer_user

_MAX_CALLERS = 32


def first_client(listener: socket.socket) -> tuple[socket.socket, bytes]:
    """The first connection of our own user that sends a whole DAP message, and all that it has sent."""
    callers: dict[socket.socket, tuple[Deframer, bytearray]] = {}

    def drop(caller: socket.socket, reason: object) -> None:
        del callers[caller]
        caller.close()
        print(f"mono-dap: dropped a connection: {reason}", file=sys.stderr, flush=True)

    try:
        while True:
            ready = select.select([*callers, listener], [], [])[0][0]
            if ready is listener:
                with suppress(ConnectionError):
                    caller, _ = listener.accept()
                    callers[caller] = Deframer(), bytearray()
                    if peer_user(os.fstat(caller.fileno()).st_ino) not in (os.geteuid(), 0):
                        drop(caller, "It has ended, or is another user's.")
                    elif len(callers) > _MAX_CALLERS:
                        drop(next(iter(callers)), "It is silent, and others are waiting.")
                continue
            deframer, received = callers[ready]
            try:
                if not (data := ready.recv(1 << 16)):
                    raise FramingError("It ended before its first message.")
                received += data
                if next(deframer.feed(data), None) is not None:
                    del callers[ready]
                    return ready, bytes(received)
            except (FramingError, OSError) as error:
                drop(ready, error)
    finally:
        for caller in callers:
            caller.close()
