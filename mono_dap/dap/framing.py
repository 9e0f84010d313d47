"""DAP's base protocol: message bodies to bytes and back. No I/O, and nothing of what a body means."""

from collections.abc import Iterator
from functools import lru_cache

MAX_HEADER_BYTES = 1024
MAX_MESSAGE_BYTES = 64 * 1024 * 1024


class FramingError(Exception):
    """The stream is not DAP, so there is no telling where the next message starts."""


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Deframer:
    """Cuts a byte stream, fed in pieces of any size, into message bodies."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._body_length: int | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        buffer = self._buffer
        buffer += data
        while buffer:
            if self._body_length is None:
                end = buffer.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES)
                if end < 0:
                    if len(buffer) >= MAX_HEADER_BYTES:
                        raise FramingError(f"No DAP header ends within {MAX_HEADER_BYTES} bytes.")
                    return
                self._body_length = _content_length(bytes(buffer[:end]))
                del buffer[: end + 4]
            if len(buffer) < self._body_length:
                return
            body = bytes(memoryview(buffer)[: self._body_length])
            del buffer[: self._body_length]
            self._body_length = None
            yield body


@lru_cache(maxsize=256)
def _content_length(header: bytes) -> int:
    length = None
    for line in header.split(b"\r\n"):
        name, _, value = line.partition(b":")
        # Refusing every other line also refuses HTTP, which a web page could aim at our port.
        if not name.lower().startswith(b"content-"):
            raise FramingError(f"{line[:60]!r} is not a DAP header.")
        if name.lower() == b"content-length" and value.strip().isdigit():
            length = int(value)
    if length is None:
        raise FramingError("A DAP header has no valid Content-Length.")
    if length > MAX_MESSAGE_BYTES:
        raise FramingError(f"A message of {length} bytes is over the limit of {MAX_MESSAGE_BYTES}.")
    return length
