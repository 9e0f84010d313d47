"""A pipelined gdb/MI conversation over a child's pipes."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

lazy from pygdbmi.gdbmiparser import parse_response

from mono_dap.engine.native.backend.conversation import Conversation, Failure, Pending
from mono_dap.engine.process import Child

Payload = dict[str, Any]

_MAX_NESTING = 16
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_WORD = re.compile(rf'([\w-]+)="([\w-]*)"|{_STRING.pattern}')
_RESULT = re.compile(r"(?<=[,{\[])[\w-]+=\x00")
_GROUP = re.compile(r"\{(?:\x01(?:,\x01)*)?\}|\[(?:([\x00\x01])(?:,\1)*)?\]")
_RECORD = re.compile(r"\d*[\^*=][\w-]+(?:,\x01)*")
_FRAME = re.compile(rf'frame=\{{level="\d+",((?:[^"{{}}]++|{_STRING.pattern})*+)\}}')
_NO_FRAMES = re.compile(r"\d*\^done,stack=\[,*\]")


class CommandFailed(Failure):
    def __init__(self, message: str) -> None:
        super().__init__("gdb", message)


def quote(text: str) -> str:
    """One MI argument that stays text, whatever is in it."""
    plain = (chr(b) if 0x20 <= b < 0x7F and b not in b'"\\' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'


def parse(line: str) -> tuple[str, Payload]:
    """The class and the results of a result or an asynchronous record."""
    with suppress(ValueError):
        if _is_well_formed(line):
            record = parse_response(line)
            return record["message"], record["payload"] or {}
    raise _unreadable(line)


def frame_records(line: str) -> list[str]:
    """Each frame of a backtrace as a record without its level, so that one seen before needs no `parse`."""
    parts = _FRAME.split(line)
    if not _NO_FRAMES.fullmatch("".join(parts[::2])):
        raise _unreadable(line)
    return [f"^done,{results}" for results in parts[1::2]]


def _unreadable(line: str) -> CommandFailed:
    return CommandFailed(f"it sent a record that cannot be read, {line[:80]!r}")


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


class Reply(Pending):
    async def get(self) -> Payload:
        return parse(await self.line())[1]

    async def line(self) -> str:
        line = await super().line()
        if line.partition("^")[2].startswith("error"):
            raise CommandFailed(parse(line)[1].get("msg", ""))
        return line


class Connection(Conversation):
    def __init__(self, child: Child, on_line: Callable[[str], None]) -> None:
        """`on_line` gets each line that is no command's result."""
        super().__init__(child, "gdb")
        self._on_line = on_line

    def tell(self, command: str) -> None:
        """Sends a command whose failure is the end of the conversation."""
        self._write(command.encode())

    def ask(self, command: str) -> Reply:
        """Sends a command at once. Its reply can be waited for later, or never."""
        reply = Reply()
        if number := self._expect(reply):
            self.tell(f"{number}{command}")
        return reply

    def _dispatch(self, line: str) -> None:
        token, caret, rest = line.partition("^")
        if caret and token in self._replies:
            self._replies.pop(token).settle(line)
        elif not token and rest.startswith("error"):
            raise CommandFailed(parse(line)[1].get("msg", ""))
        else:
            self._on_line(line)
