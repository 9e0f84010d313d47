"""The few facts about an assembly that decide whether it is worth reading."""

from msgspec import Struct

from mono_dap.symbols.assembly import Assembly
from mono_dap.symbols.documents import searchable_name


class Outline(Struct, frozen=True):
    """It stays valid once the assembly is closed."""

    mvid: str
    version: str
    entry_point: int | None
    symbols_path: str | None
    symbols_problem: str | None
    name_text: bytes | None
    """As `Symbols.name_text`, or None if that was not asked for."""

    @classmethod
    def of(cls, assembly: Assembly, *, with_names: bool) -> Outline:
        symbols = assembly.symbols
        return cls(
            assembly.mvid,
            assembly.version,
            assembly.entry_point,
            symbols.path if symbols else None,
            assembly.symbols_problem,
            symbols.name_text() if symbols and with_names else None,
        )

    def may_have(self, path: str) -> bool:
        """False only if there is no document with the file name of this path."""
        return not self.symbols_problem and (
            self.name_text is None or searchable_name(path) in self.name_text
        )
