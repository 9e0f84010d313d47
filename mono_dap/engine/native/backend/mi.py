"""A pipelined gdb/MI conversation over a child's pipes."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.native.backend.interface import DebuggerGone
from mono_dap.engine.pipes import Outbox
from mono_dap.engine.process import Child

Payload = dict[str, Any]

_MAX_LINE = 1 << 27
_MAX_NESTING = 16
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_WORD = re.compile(rf'([\w-]+)="([\w-]*)"|{_STRING.pattern}')
_RESULT = re.compile(r"(?<=[,{\[])[\w-]+=\x00")
_GROUP = re.compile(r"\{(?:\x01(?:,\x01)*)?\}|\[(?:([\x00\x01])(?:,\1)*)?\]")
_RECORD = re.compile(r"\d*[\^*=][\w-]+(?:,\x01)*")


class CommandFailed(DebugError):
    def __init__(self, message: str) -> None:
        self.reason = " ".join(message.split()).rstrip(".")
        super().__init__(f"gdb failed: {self.reason}.")


def quote(text: str) -> str:
    """One MI argument that stays text, whatever is in it."""
    plain = (chr(b) if 0x20 <= b < 0x7F and b not in b'"\\' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'


def parse(line: str) -> tuple[str, Payload]:
    """The class and the results of a result or an asynchronous record."""
    from pygdbmi.gdbmiparser import parse_response

    with suppress(ValueError):
        if _is_well_formed(line):
            record = parse_response(line)
            return record["message"], record["payload"] or {}
    raise CommandFailed(f"it sent a record that cannot be read, {line[:80]!r}")


def words(line: str) -> list[tuple[str, str]]:
    """The results, at any depth, whose values are single words. At each stop, `parse` is too slow."""
    return [pair for pair in _WORD.findall(line) if pair[0]]


def _is_well_formed(line: str) -> bool:
    """pygdbmi loops for ever on some broken records. This folds each value to \\0 and each result to \\1."""
    if "\0" in line or "\1" in line:
        return False
    shape = _STRING.sub("\0", line)
    for _ in range(_MAX_NESTING):
        shape = _RESULT.sub("\1", shape)
        if _RECORD.fullmatch(shape):
            return True
        shape = _GROUP.sub("\0", shape)
    return False


class Reply:
    def __init__(self) -> None:
        self._done = trio.Event()
        self._outcome: str | DebugError = ""

    def settle(self, outcome: str | DebugError) -> None:
        self._outcome = outcome
        self._done.set()

    async def get(self) -> Payload:
        return parse(await self.line())[1]

    async def line(self) -> str:
        await self._done.wait()
        if isinstance(self._outcome, DebugError):
            raise self._outcome
        if self._outcome.partition("^")[2].startswith("error"):
            raise CommandFailed(parse(self._outcome)[1].get("msg", ""))
        return self._outcome


class Connection:
    def __init__(self, child: Child, on_line: Callable[[str], None]) -> None:
        """`on_line` gets each line that is no command's result."""
        self._child = child
        self._on_line = on_line
        self._outbox = Outbox(child.stdin.fileno())
        self._replies: dict[str, Reply] = {}
        self._count = 0
        self._failure: DebugError | None = None

    def tell(self, command: str) -> None:
        """Sends a command whose failure is the end of the conversation."""
        self._outbox.write(command.encode() + b"\n")

    def ask(self, command: str) -> Reply:
        """Sends a command at once. Its reply can be waited for later, or never."""
        reply = Reply()
        if self._failure:
            reply.settle(self._failure)
        else:
            self._count += 1
            self._replies[str(self._count)] = reply
            self.tell(f"{self._count}{command}")
        return reply

    def fail(self, failure: DebugError) -> None:
        """Answers what is pending, and all that comes later, with an error."""
        self._failure = self._failure or failure
        while self._replies:
            self._replies.popitem()[1].settle(self._failure)

    async def run(self) -> DebugError:
        """Carries the conversation, and says what ended it."""
        failure: DebugError = DebuggerGone(
            'gdb ended unexpectedly: check that it runs, or use "engine": "soft".'
        )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._outbox.run)
            nursery.start_soon(self._drain)
            try:
                await self._read()
            except DebugError as error:
                failure = error
            finally:
                self.fail(failure)
                nursery.cancel_scope.cancel()
        return failure

    async def _read(self) -> None:
        partial = bytearray()
        async for data in self._child.stdout:
            partial += data
            if len(partial) > _MAX_LINE:
                raise CommandFailed("it sent a record that is too long")
            if b"\n" in data:
                *lines, partial = partial.split(b"\n")
                for line in lines:
                    self._dispatch(line.decode("utf-8", "replace"))

    def _dispatch(self, line: str) -> None:
        token, caret, rest = line.partition("^")
        if caret and token in self._replies:
            self._replies.pop(token).settle(line)
        elif not token and rest.startswith("error"):
            raise CommandFailed(parse(line)[1].get("msg", ""))
        else:
            self._on_line(line)

    async def _drain(self) -> None:
        async for _ in self._child.stderr:
            pass
