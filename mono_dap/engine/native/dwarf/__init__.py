"""Describes the compiled code of a live process in DWARF 4, for a debugger that knows nothing of Mono."""
