"""Frames, registers, C values and instructions of a process that stands still."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .common import Refusal, check, command, lldb, path_of, source_of

_REGISTER_NAMES = {"eflags": "rflags"}
_LONGEST_INSTRUCTION = 15
_PAGE = 4096
_NO_ADDRESS = 1 << 63
_VARIABLE_PATH = re.compile(r"[A-Za-z_]\w*(?:(?:\.|->)[A-Za-z_]\w*|\[(?:0|[1-9]\d*)\])*")
_GLOBAL_NAME = re.compile(r"(?<![\w>])::\s*(\w+)")
_MAX_NAMESAKES = 100
_DIAGNOSTIC = re.compile(r"<user expression \d+>:\d+:\d+: (.*)")


class Looking:
    def __init__(self, target: Any) -> None:
        self._target = target
        self._process = target.GetProcess()
        self._values: dict[int, Any] = {}
        self._count = 0
        self._modules: dict[str, Any] = {}

    def forget(self) -> None:
        self._values.clear()

    def thread(self, thread: int) -> Any:
        found = self._process.GetThreadByID(thread)
        if not found.IsValid():
            raise Refusal("The thread has ended")
        return found

    def registers(self, thread: int, levels: list[int], names: list[str]) -> list[dict[str, int]]:
        found, error = [], lldb.SBError()
        for level in levels:
            frame, values = self._frame(thread, level), {}
            for name in names:
                value = frame.FindRegister(_REGISTER_NAMES.get(name, name)).GetValueAsUnsigned(error)
                if error.Success():
                    values[name] = value
            found.append(values)
        return found

    def set_registers(self, thread: int, values: dict[str, int], level: int) -> None:
        # Unlike the API, the command makes lldb forget the frames that it has unwound.
        for name, value in values.items():
            text = f"register write {_REGISTER_NAMES.get(name, name)} {value:#x}"
            command(self._target.GetDebugger(), text, self._frame(thread, level))

    def backtrace(self, thread: int, limit: int) -> list[list[Any]]:
        frames: list[list[Any]] = []
        known: dict[int, list[Any]] = {}
        owner = self.thread(thread)
        while len(frames) < limit and (frame := owner.GetFrameAtIndex(len(frames))).IsValid():
            address = frame.GetPC()
            if (row := known.get(address)) is None:
                name = frame.GetFunctionName()
                name = None if not name or name.startswith("___lldb_unnamed") else name
                row = [
                    address,
                    name,
                    path_of(frame.GetModule().GetFileSpec()),
                    *source_of(frame.GetLineEntry()),
                ]
                # Inlined calls share an address, and only C has those.
                if frames and row[-1] is None:
                    known[address] = row
            frames.append(row)
        return frames

    def variables(self, thread: int, level: int) -> list[list[Any]]:
        frame = self._frame(thread, level)
        listed = (
            *frame.GetVariables(True, False, False, True),
            *frame.GetVariables(False, True, False, True),
        )
        # Of several with one name, the innermost comes last.
        visible = {value.GetName(): value for value in listed}
        with self._afresh():
            return [self._describe(name, value) for name, value in visible.items()]

    def children(self, handle: int, start: int, count: int) -> list[list[Any]]:
        if handle not in self._values:
            raise Refusal("The program has run since this value was read")
        parent = self._values[handle]
        with self._afresh():
            children = map(parent.GetChildAtIndex, range(start, min(start + count, parent.GetNumChildren())))
            return [self._describe(child.GetName() or "<anonymous>", child) for child in children]

    def evaluate(self, thread: int, level: int, text: str, assigns: bool) -> list[Any]:
        frame = self._frame(thread, level)
        with self._afresh():
            return self._describe(text, _compile(frame, text) if assigns else _find(frame, text))

    def disassemble(self, start: int, end: int) -> list[list[Any]]:
        with self._afresh():
            code, rows, address = self._read(start, end + _LONGEST_INSTRUCTION), [], start
        if not code:
            raise Refusal(f"Cannot access memory at address {start:#x}")
        target = self._target
        for one in target.GetInstructionsWithFlavor(lldb.SBAddress(lldb.SBSection(), start), "intel", code):
            if address >= end:
                break
            place, size = target.ResolveLoadAddress(address), one.GetByteSize()
            text = f"{one.GetMnemonic(target)} {one.GetOperands(target)}".strip() or "(bad)"
            symbol = place.GetSymbol()
            name = None if symbol.IsSynthetic() else symbol.GetName()
            rows.append(
                [address, code[address - start :][:size].hex(), text, name, *source_of(place.GetLineEntry())]
            )
            address += size
        return rows

    def add_symbols(self, path: str) -> None:
        spec = lldb.SBModuleSpec()
        spec.SetFileSpec(lldb.SBFileSpec(path, False))
        module = self._modules[path] = self._target.AddModule(spec)
        check(self._target.SetModuleLoadAddress(module, 0))

    def remove_symbols(self, path: str) -> None:
        check(self._target.ClearModuleLoadAddress(self._modules[path]))
        self._target.RemoveModule(self._modules.pop(path))
        # Or else lldb's cache could take the next file of this name for the same.
        lldb.SBDebugger.MemoryPressureDetected()

    def _frame(self, thread: int, level: int) -> Any:
        frame = self.thread(thread).GetFrameAtIndex(level)
        if not frame.IsValid():
            raise Refusal("The frame is gone")
        return frame

    @contextmanager
    def _afresh(self) -> Iterator[None]:
        """lldb keeps memory and values until the process runs, and we write to memory without it."""
        # Any write makes lldb read its values again, even one that fails.
        self._process.WriteMemory(_NO_ADDRESS, b"\0", lldb.SBError())
        # The cache cannot be emptied, and unwinding is slow without it.
        debugger = self._target.GetDebugger()
        command(debugger, "settings set target.process.disable-memory-cache true")
        try:
            yield
        finally:
            command(debugger, "settings set target.process.disable-memory-cache false")

    def _read(self, start: int, end: int) -> bytes:
        data = b""
        while start < end:
            size = min(end - start, _PAGE - start % _PAGE)
            if not (page := self._process.ReadMemory(start, size, lldb.SBError())):
                break
            data += page
            start += size
        return data

    def _describe(self, name: str, value: Any) -> list[Any]:
        type_name = value.GetDisplayTypeName() or ""
        if value.GetError().Success() and value.GetType().IsReferenceType():
            value = value.Dereference()
        kind = value.GetType().GetCanonicalType()
        if value.GetError().Fail():
            return [name, f"<{value.GetError().GetCString()}>", type_name, 0, None, None]
        address = value.GetValueAsUnsigned() if kind.IsPointerType() else None
        children = 0 if address == 0 else value.GetNumChildren()
        plain = value.GetValue() if address is None else f"{address:#x}"
        text = " ".join(filter(None, (plain, value.GetSummary())))
        self._count += 1
        self._values[self._count] = value
        whole = f"[{children}]" if kind.IsArrayType() else "{...}"
        return [name, text or whole, type_name, children, self._count, address]


def _find(frame: Any, text: str) -> Any:
    """The value of an expression that changes nothing, as a view of memory if it has parts."""
    if _VARIABLE_PATH.fullmatch(text):
        # lldb's paths know nothing of C++ scopes: they take a global for the member that hides it.
        is_cpp = "++" in lldb.SBLanguageRuntime.GetNameForLanguageType(frame.GetCompileUnit().GetLanguage())
        value = frame.FindVariable(text) if is_cpp else frame.GetValueForVariablePath(text)
        if value.IsValid() and value.GetError().Success():
            return value
        # The compiler's result is a copy, however large.
        return _in_place(frame, text) or _compile(frame, text)
    value = _compile(frame, text)
    has_parts = value.MightHaveChildren() and not value.GetType().IsPointerType()
    return (has_parts and _in_place(frame, text)) or value


def _in_place(frame: Any, text: str) -> Any:
    try:
        return _compile(frame, f"&({text})").Dereference()
    except Refusal:
        return None


def _compile(frame: Any, text: str) -> Any:
    target = frame.GetThread().GetProcess().GetTarget()
    for name in _GLOBAL_NAME.findall(text):
        # lldb would give the variable of the frame's namespace.
        for namesake in frame.GetModule().FindGlobalVariables(target, name, _MAX_NAMESAKES):
            if namesake.GetName() not in (name, f"::{name}"):
                raise Refusal(f"lldb cannot tell ::{name} from {namesake.GetName()}: use gdb for this")
    options = lldb.SBExpressionOptions()
    options.SetAllowJIT(False)
    options.SetAutoApplyFixIts(False)
    options.SetSuppressPersistentResult(True)
    value = frame.EvaluateExpression(text, options)
    if value.GetError().Fail():
        reason = value.GetError().GetCString() or ""
        if "without a running target" in reason:
            raise Refusal("A C expression cannot call a function, nor with lldb compute with floats")
        diagnostic = _DIAGNOSTIC.search(reason)
        raise Refusal(diagnostic[1] if diagnostic else reason)
    return value
