"""Lines named by comments, such as `// @inside-lambda`, so that editing a program breaks no script."""

import os
import re
from pathlib import Path

from mono_dap.harness.errors import HarnessError

StrPath = str | os.PathLike[str]

# One or more names that end a line, after the comment sign of C#, F# and C or of Visual Basic.
_COMMENT = re.compile(rb"(?://|')((?:[ \t]*@[\w-]+)+)[ \t]*$")


def markers(path: StrPath) -> dict[str, int]:
    """The line number of each marker in a source file."""
    found: dict[str, int] = {}
    for number, line in enumerate(Path(path).read_bytes().splitlines(), 1):
        if comment := _COMMENT.search(line):
            for name in comment[1].decode().replace("@", " ").split():
                if found.setdefault(name, number) != number:
                    raise HarnessError(f"{path} has @{name} on lines {found[name]} and {number}; rename one.")
    return found


def line_of(path: StrPath, where: int | str) -> int:
    """The line that a marker's name, or a line number, stands for."""
    if isinstance(where, int):
        return where
    try:
        return markers(path)[where]
    except KeyError:
        raise HarnessError(f"{path} has no line that ends in `// @{where}`.") from None
