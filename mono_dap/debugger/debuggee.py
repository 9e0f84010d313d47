"""A program that we launch, wherever its input and output go."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from mono_dap.debugger.command_line import CommandLine
from mono_dap.engine.process import Preparation

RunInTerminal = Callable[[list[str], str, str, bool], Awaitable[None]]
"""Asks the editor to run a command in a folder, under a title, in an external terminal or its own."""


class Debuggee(Protocol):
    async def start(self, command: CommandLine, preparation: Preparation) -> int:
        """Gives the process id. Only `drain_output` and `aclose` may come before this has succeeded."""

    def type(self, text: str) -> None:
        """Adds to the program's input, or says where to type instead."""

    def drain_output(self) -> None:
        """Passes on all that the program has written so far."""

    async def status(self) -> int | None:
        """Waits for the exit code or the negated signal, which is unknown if the terminal was closed."""

    def ask_to_end(self) -> None:
        """Sends SIGTERM."""

    def kill(self) -> None: ...

    def release(self) -> None:
        """Lets the program outlive us."""

    async def aclose(self) -> None:
        """Ends the program, unless it was released."""
