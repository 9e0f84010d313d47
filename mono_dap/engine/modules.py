"""An assembly as the debuggee has it loaded."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property, partial

from mono_dap.symbols import Assembly, MethodSymbols, SymbolError, Symbols
from mono_dap.symbols.outline import Outline

_STARTED = time.time()


class Module:
    """A loaded assembly. Its file is read when something first needs more than its outline."""

    def __init__(
        self,
        name: str,
        path: str | None,
        read: Callable[[], Assembly],
        peek: Callable[[], Assembly] | None = None,
    ) -> None:
        """`name` is the simple name. `read` raises SymbolError or OSError with the reason it cannot.

        `peek` does the same more cheaply, for an assembly that is closed right away.
        """
        self.name = name
        self.path = path
        self._read = read
        self._peek = peek
        self._outline: Outline | None = None
        self._problem: str | None = None
        self.symbols_were_sought = False
        self.symbols_advice: str | None = None
        """Why there are no symbols, when the engine knows better than the files tell."""

    @classmethod
    def from_file(cls, name: str, path: str, open_file: Callable[[bool], Assembly]) -> Module:
        """`open_file` is told whether to map the file."""
        # The runtime's own libraries are large and little used, and nobody rebuilds them in place.
        if name == "mscorlib" or "/gac/" in path:
            return cls(name, path, partial(open_file, True))
        # A file that is younger than we are may be a temporary one, which the program deletes at once.
        peek = None
        with suppress(OSError):
            if os.stat(path).st_ctime < _STARTED:
                peek = partial(open_file, True)
        return cls(name, path, partial(open_file, False), peek)

    @cached_property
    def assembly(self) -> Assembly | None:
        self._peek = self._outline = None
        try:
            return self._read()
        except (SymbolError, OSError) as error:
            self._problem = str(error)
            return None

    def supply(self, found: Assembly | str) -> None:
        """Gives the module an image from elsewhere than its path, or the reason that it has none."""
        self._peek = self._outline = None
        self.assembly, self._problem = (None, found) if isinstance(found, str) else (found, None)

    def supply_outline(self, outline: Outline) -> None:
        """Stands in for the peek."""
        if self._peek:
            self._outline = outline

    @property
    def outline(self) -> Outline | None:
        """None if there is no assembly."""
        self.symbols_were_sought = True
        if self._peek and not self._outline:
            with suppress(SymbolError, OSError), closing(self._peek()) as assembly:
                self._outline = Outline.of(assembly, with_names=True)
        if not self._outline and self.assembly:
            self._outline = Outline.of(self.assembly, with_names=False)
        return self._outline

    @property
    def has_symbols(self) -> bool:
        return (outline := self.outline) is not None and outline.symbols_problem is None

    @property
    def symbols(self) -> Symbols | None:
        self.symbols_were_sought = True
        return self.assembly.symbols if self.assembly else None

    @property
    def problem(self) -> str | None:
        """Why there are no symbols, or None when there are."""
        return self.symbols_advice or (
            outline.symbols_problem if (outline := self.outline) else self._problem
        )

    def method_symbols(self, token: int) -> MethodSymbols | None:
        """A method's lines and locals. A corrupt record counts as none, so that the session goes on."""
        try:
            found = self.symbols.method(token) if self.symbols else None
            return found if found is not None and found.sequence_points is not None else None
        except SymbolError:
            return None

    def __repr__(self) -> str:
        return f"<Module {self.name}>"
