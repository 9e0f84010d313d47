"""An assembly as the debuggee has it loaded."""

from collections.abc import Callable
from functools import cached_property

from mono_dap.symbols import Assembly, MethodSymbols, SymbolError, Symbols


class Module:
    """A loaded assembly. Its file is read when something first needs it."""

    def __init__(self, name: str, path: str | None, read: Callable[[], Assembly]) -> None:
        """`name` is the simple name. `read` raises SymbolError or OSError with the reason it cannot."""
        self.name = name
        self.path = path
        self._read = read
        self._problem: str | None = None
        self.symbols_were_sought = False
        self.symbols_advice: str | None = None
        """Why there are no symbols, when the engine knows better than the files tell."""

    @classmethod
    def from_file(cls, name: str, path: str, mvid: str, search_paths: tuple[str, ...] = ()) -> "Module":
        """A module whose file is believed only if it is the build that the process runs."""

        def read() -> Assembly:
            # The runtime's own libraries are large and little used, and nobody rebuilds them in place.
            assembly = Assembly.open(path, search_paths, mapped=name == "mscorlib" or "/gac/" in path)
            if assembly.mvid != mvid.lower():
                raise SymbolError(f"{path} was rebuilt after the program loaded it. Restart the program.")
            return assembly

        return cls(name, path, read)

    @cached_property
    def assembly(self) -> Assembly | None:
        try:
            return self._read()
        except (SymbolError, OSError) as error:
            self._problem = str(error)
            return None

    def supply(self, found: Assembly | str) -> None:
        """Gives the module an image from elsewhere than its path, or the reason that it has none."""
        self.assembly, self._problem = (None, found) if isinstance(found, str) else (found, None)

    @property
    def symbols(self) -> Symbols | None:
        self.symbols_were_sought = True
        return self.assembly.symbols if self.assembly else None

    @property
    def problem(self) -> str | None:
        """Why there are no symbols, or None when there are."""
        return self.symbols_advice or (self.assembly.symbols_problem if self.assembly else self._problem)

    def method_symbols(self, token: int) -> MethodSymbols | None:
        """A method's lines and locals. A corrupt record counts as none, so that the session goes on."""
        try:
            found = self.symbols.method(token) if self.symbols else None
            return found if found is not None and found.sequence_points is not None else None
        except SymbolError:
            return None

    def __repr__(self) -> str:
        return f"<Module {self.name}>"
