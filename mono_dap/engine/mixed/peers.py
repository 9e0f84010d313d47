"""Finds the local process or user at the other end of a TCP connection."""

import os
from contextlib import suppress
from pathlib import Path

from mono_dap.engine.errors import Unsupported


def _far_ends(our_inode: int) -> list[tuple[int, int]]:
    """The inode and the owner of the socket that ours is connected to, if it is on this machine."""
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()[1:]
    ]
    ends = {row[9]: (_endpoint(row[1]), _endpoint(row[2])) for row in rows}
    ours = ends.get(str(our_inode), ("", ""))
    # A socket that has been closed has no inode, and is listed as root's.
    return [(int(row[9]), int(row[7])) for row in rows if row[9] != "0" and ends[row[9]] == ours[::-1]]


def peer_user(our_inode: int) -> int | None:
    return next((user for _, user in _far_ends(our_inode)), None)


def peer_process(our_inode: int) -> int:
    wanted = {f"socket:[{inode}]" for inode, _ in _far_ends(our_inode)}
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
