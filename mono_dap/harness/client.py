"""Requests, responses and events. There are no threads: messages are read while the caller waits."""

import os
import select
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import msgspec

from mono_dap.dap.framing import Deframer, FramingError, frame
from mono_dap.dap.redaction import without_secrets
from mono_dap.harness.errors import AdapterGone, RequestFailed, Timeout
from mono_dap.harness.markers import StrPath
from mono_dap.harness.transport import ProcessTransport, SocketTransport, Transport

Json = dict[str, Any]

DEFAULT_TIMEOUT = 30.0
_TAIL_MESSAGES = 12

_encode = msgspec.json.Encoder(enc_hook=os.fspath).encode
_decode = msgspec.json.Decoder(Json).decode


class Client:
    """One connection to a debug adapter. Every wait gives up after `timeout` seconds unless told otherwise.

    `observers` are called with each message from the adapter, as it arrives. `handlers` answer the
    adapter's own requests: a command, such as "runInTerminal", maps to a function from arguments to body.
    `transcript` holds every message as (sent by us, message).
    """

    def __init__(self, transport: Transport, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.transport = transport
        self.timeout = timeout
        self.observers: list[Callable[[Json], None]] = []
        self.handlers: dict[str, Callable[[Json], Json]] = {}
        self.transcript: list[tuple[bool, Json]] = []
        self._seq = 0
        self._awaited: dict[int, str] = {}
        self._responses: dict[int, Json] = {}
        self._events: defaultdict[str, deque[tuple[int, Json]]] = defaultdict(deque)
        self._deframer = Deframer()
        self._unsent = bytearray()
        self._closed = False
        os.set_blocking(transport.writer, False)

    @classmethod
    def spawn(
        cls,
        command: Sequence[StrPath],
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Self:
        """Starts an adapter that speaks on its standard input and output."""
        return cls(ProcessTransport(command, cwd, env, pass_fds), timeout)

    @classmethod
    def connect(cls, port: int, host: str = "127.0.0.1", *, timeout: float = DEFAULT_TIMEOUT) -> Self:
        """Connects to an adapter that is listening."""
        return cls(SocketTransport(host, port, timeout), timeout)

    def request(self, command: str, arguments: Json | None = None, *, timeout: float | None = None) -> Json:
        """Sends a request and returns the body of its response, or raises RequestFailed."""
        return self.response(self.send(command, arguments), timeout=timeout)

    def send(self, command: str, arguments: Json | None = None) -> int:
        """Sends a request without waiting, and returns the number to give to `response`."""
        message: Json = {"type": "request", "command": command}
        if arguments is not None:
            message["arguments"] = arguments
        self._post(message)
        self._awaited[self._seq] = command
        return self._seq

    def send_bytes(self, data: bytes) -> None:
        """Sends bytes as they are, with no framing."""
        self._unsent += data
        self._write()

    def response(self, seq: int, *, timeout: float | None = None) -> Json:
        """Waits for the response to a request and returns its body, or raises RequestFailed."""
        command = self._awaited[seq]
        self.wait_until(lambda: seq in self._responses, f"the response to {command}", timeout=timeout)
        del self._awaited[seq]
        response = self._responses.pop(seq)
        if not response.get("success"):
            raise RequestFailed(_reason(response), self.tail())
        return response.get("body") or {}

    def has_failed(self, seq: int) -> bool:
        """Whether a refusal of this request has been read."""
        return seq in self._responses and not self._responses[seq].get("success")

    def has_event(self, name: str) -> bool:
        """Whether an event has been read that `wait_event` has not yet given out."""
        return bool(self._events[name])

    def wait_event(self, *names: str, timeout: float | None = None) -> Json:
        """The oldest event with one of these names that has not been given out, as a whole message."""
        queues = [self._events[name] for name in names]
        self.wait_until(lambda: any(queues), f"the event {' or '.join(names)}", timeout=timeout)
        return min(filter(None, queues), key=lambda queue: queue[0][0]).popleft()[1]

    def wait_until(self, condition: Callable[[], object], what: str, *, timeout: float | None = None) -> None:
        """Reads messages until the condition holds. `what` names it in errors; math.inf waits for ever."""
        timeout = self.timeout if timeout is None else timeout
        deadline = time.monotonic() + timeout
        while not condition():
            if self._closed:
                raise AdapterGone(f"The client is closed, so it cannot wait for {what}.")
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise Timeout(f"Waited {timeout:g} s for {what} in vain.", self.tail())
            writers = [self.transport.writer] if self._unsent else []
            readable, writable, _ = select.select([self.transport.reader], writers, [], min(remaining, 3600))
            if writable:
                self._write()
            if readable:
                self._read()

    def tail(self, count: int = _TAIL_MESSAGES) -> str:
        """The end of the transcript, one message to a line, without the values of `env`."""
        lines = (
            ("-> " if sent else "<- ") + without_secrets(each) for sent, each in self.transcript[-count:]
        )
        return "\n".join(line if len(line) <= 1000 else line[:1000] + "..." for line in lines)

    def close(self, timeout: float = 5) -> None:
        """Hangs up. An adapter that we started is killed if it has not exited after `timeout` seconds."""
        if not self._closed:
            self._closed = True
            self.transport.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _post(self, message: Json) -> None:
        self._seq += 1
        message = {"seq": self._seq, **message}
        data = frame(_encode(message))
        self.transcript.append((True, message))
        self.send_bytes(data)

    def _write(self) -> None:
        # What does not fit is written during the next wait, so two full pipes cannot deadlock.
        if self._closed:
            raise AdapterGone("The client is closed, so it cannot send.")
        try:
            del self._unsent[: os.write(self.transport.writer, self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._unsent.clear()  # Reading finds out why, after any last messages.

    def _read(self) -> None:
        try:
            data = os.read(self.transport.reader, 65536)
        except ConnectionError:
            data = b""
        if not data:
            raise AdapterGone(self.transport.last_words(), self.tail())
        try:
            messages = [_decode(body) for body in self._deframer.feed(data)]
        except (FramingError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise AdapterGone(f"The adapter sent something that is not DAP: {error}", self.tail()) from None
        for message in messages:
            self._receive(message)

    def _receive(self, message: Json) -> None:
        self.transcript.append((False, message))
        match message:
            case {"type": "event", "event": str(name)}:
                self._events[name].append((len(self.transcript), message))
            # Some adapters answer twice; the first answer counts.
            case {"type": "response", "request_seq": int(seq)} if seq in self._awaited:
                self._responses.setdefault(seq, message)
            case {"type": "request", "command": str(command), "seq": int(seq)}:
                self._answer(command, seq, message.get("arguments") or {})
        for observer in self.observers:
            observer(message)

    def _answer(self, command: str, seq: int, arguments: Json) -> None:
        if handler := self.handlers.get(command):
            outcome = {"success": True, "body": handler(arguments)}
        else:
            outcome = {"success": False, "message": f"This client does not support {command}."}
        self._post({"type": "response", "request_seq": seq, "command": command, **outcome})


def _reason(response: Json) -> str:
    """The words of a refusal. `message` may be only a code, such as "notStopped", so the body comes first."""
    error = (response.get("body") or {}).get("error") or {}
    text: str = error.get("format") or response.get("message") or f"{response.get('command')} failed."
    for name, value in (error.get("variables") or {}).items():
        text = text.replace(f"{{{name}}}", str(value))
    return text
