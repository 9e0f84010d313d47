"""Imports the server without what its libraries load but it never uses: a fifth of its memory."""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_UNUSED = (
    *("ssl", "idna", "ipaddress", "hmac", "base64", "binascii", "locale", "unicodedata"),
    *("pdb", "traceback", "dataclasses", "pickle", "tempfile", "bz2", "lzma", "zlib", "compression.zstd"),
)


class _Deferred(ModuleType):
    """Stands for a module until something is taken from it."""

    def __getattr__(self, name: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_server() -> Callable[[int | None], int]:
    for name in _UNUSED:
        sys.modules.setdefault(name, _Deferred(name))
    # hashlib then uses Python's own digests, which are fast enough for source files, and not OpenSSL.
    if find_spec("_md5"):  # Some distributions build Python without them.
        sys.modules.setdefault("_hashlib", None)  # type: ignore[arg-type]
    sys.modules.setdefault("typing_extensions", None)  # type: ignore[arg-type]  # msgspec merely prefers it.
    gc.disable()  # Nearly all that is imported stays in use, so collections would only take time.
    from mono_dap.dap.serve import serve

    gc.freeze()
    gc.enable()
    return serve
