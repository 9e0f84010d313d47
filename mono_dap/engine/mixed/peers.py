"""Finds the local process at the other end of a TCP connection."""

import os
from contextlib import suppress
from pathlib import Path

from mono_dap.engine.errors import Unsupported


def peer_process(our_inode: int) -> int:
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()[1:]
    ]
    ends = {row[9]: (_endpoint(row[1]), _endpoint(row[2])) for row in rows}
    ours = ends.get(str(our_inode), ("", ""))
    wanted = {f"socket:[{inode}]" for inode, pair in ends.items() if pair == ours[::-1]}
    # A wrapper script and the program's children may have inherited the socket, but they have no agent.
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit() and wanted):
        with suppress(OSError):
            if _has_agent(pid) and any(
                _target(entry) in wanted for entry in Path(f"/proc/{pid}/fd").iterdir()
            ):
                return pid
    raise Unsupported(
        "This needs gdb or lldb on the program, which is not one of your processes on this machine."
    )


def _has_agent(pid: int) -> bool:
    return any(
        path.read_bytes().startswith(b"Debugger agent") for path in Path(f"/proc/{pid}/task").glob("*/comm")
    )


def _target(link: Path) -> str:
    return os.path.basename(os.path.realpath(link))


def _endpoint(text: str) -> str:
    """An IPv4 address is the same when an IPv6 socket has it."""
    return text.removeprefix("0000000000000000FFFF0000")
