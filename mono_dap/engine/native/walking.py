"""A step through C lines or instructions, as the backend's breakpoints wherever it can end.

A debugger's own line step is lost at any other stop, and cannot find its way in compiled methods. So the
thread runs freely to each way out of its line, and only a jump whose target is not known is single-stepped.
"""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from mono_dap.engine.interface import StepDepth, has_source
from mono_dap.engine.machine import AddressSpot, FunctionSpot, Instruction
from mono_dap.engine.modules import Module
from mono_dap.engine.native.backend.interface import Backend, Cause, Stopped
from mono_dap.engine.native.listing import follows_system_call
from mono_dap.engine.native.runtime import amd64
from mono_dap.engine.native.runtime.amd64 import Flow
from mono_dap.engine.native.runtime.reader import Reader
from mono_dap.engine.native.stacks import Activation

_WINDOW = 128
_MAX_INLINED = 32
_SIGNAL_FRAME = 512
"""The kernel puts more than this on the stack before it runs a signal handler."""


class _Goal(Enum):
    LINE = auto()
    """Another line of the same call."""
    FORK = auto()
    """An instruction of the line that has to be run to see where it leads."""
    RETURN = auto()
    """Right after a call."""


class Walk:
    def __init__(
        self, backend: Backend, reader: Reader, thread: int, depth: StepDepth, *, by_instruction: bool
    ) -> None:
        self._backend = backend
        self._reader = reader
        self.thread = thread
        self._depth = depth
        self._by_instruction = by_instruction
        self.spots: list[int] = []
        self.has_returned = False
        self._goals: dict[int, _Goal] = {}
        self._entered: set[int] = set()
        """The spots at the first statements of functions that the line has called."""
        self._code: dict[int, Instruction] = {}
        self._line: tuple[str | None, int | None] = (None, None)
        self._frame = (0, 0)
        self._return: tuple[int, int] | None = None
        self._single: tuple[int, int] | None = None
        """The place and the stack pointer from which one instruction is to be run."""
        self._in_handler = False
        self._beside_agent = False

    @property
    def wants_single_step(self) -> bool:
        return self._single is not None and not self._in_handler

    async def start(self, stack: Sequence[Activation], modules: Collection[Module], *, plants: bool) -> None:
        """`plants` says that traps of ours are going to catch the thread at sequence points."""
        self._beside_agent = not (plants or modules)
        address, top = await self._place()
        if self._by_instruction and self._depth is not StepDepth.OUT:
            instruction = await self._instruction(address)
            flow, _ = amd64.flow(instruction.code, address)
            # For a single step that a signal interrupts, gdb puts a breakpoint of its own at the start.
            is_waiting = flow is Flow.ON and follows_system_call(self._reader.memory, address)
            if is_waiting or (self._depth is StepDepth.OVER and flow is Flow.CALL):
                self._return = (self._spared(address + len(instruction.code)), top)
                await self._aim(self._return[0], _Goal.RETURN)
            else:
                self._single = (address, top)
            return
        await self._aim_at_caller(stack, modules, top)
        if self._depth is StepDepth.OUT:
            return
        here = stack[0]
        if here.body and here.method and not plants:
            self._frame = await self._frame_now()
            for point, site in here.body.stops.values():
                is_here = site.start == address and point.il_offset == here.il_offset
                if not (is_here or point.mid_statement):
                    if site.start == address:
                        self._single = (address, top)
                    await self._aim(self._spared(site.start), _Goal.LINE)
        elif has_source(here.native.path):
            self._frame = await self._frame_now()
            self._line = (here.native.path, here.native.line)
            await self._plan(address, top)

    async def advance(self, stop: Stopped) -> bool:
        """Takes note of a stop, which may be another thread's. Has the step ended?"""
        is_ours = stop.thread == self.thread
        if is_ours and self._entered.intersection(stop.spots):
            return True
        if not (self._single or (is_ours and stop.spots and stop.address in self._goals)):
            return False
        address, top = await self._place()
        if self._single:
            return await self._after_single(stop, address, top)
        if self._return and address == self._return[0] and top >= self._return[1]:
            self.has_returned = not self._by_instruction
            return True
        return self._goals[stop.address] is not _Goal.RETURN and await self._go_on(address, top)

    async def _after_single(self, stop: Stopped, address: int, top: int) -> bool:
        assert self._single
        origin, old_top = self._single
        code = (await self._instruction(origin)).code
        if (address, top) == self._single:
            # The debugger may have counted a whole signal handler as the step.
            is_done = stop.thread == self.thread and stop.cause is Cause.STEP and not self._in_handler
            if not (is_done and amd64.flow(code, origin)[0] is Flow.JUMP):
                self._in_handler = False
                return False
        elif abs(top - old_top) > _SIGNAL_FRAME and (self._in_handler or address != origin + len(code)):
            await self._await_handler(origin, code)
            return False
        self._single, self._in_handler = None, False
        if self._by_instruction or self._reader.code.find(origin):
            return True
        if amd64.flow(code, origin)[0] is Flow.CALL:
            return await self._enter(address)
        return await self._go_on(address, top)

    async def _await_handler(self, origin: int, code: bytes) -> None:
        """A signal has come before the instruction at `origin`, to which the thread is going to return."""
        self._in_handler = True
        if not follows_system_call(self._reader.memory, origin):
            await self._aim(self._spared(origin), _Goal.FORK)
        # gdb can take that return for the end of a step that it gave up, and go on.
        if not (self._reader.code.find(origin) or code == amd64.SYSCALL):
            flow, target = amd64.flow(code, origin)
            if target:
                await self._aim(target, _Goal.FORK)
            if flow not in (Flow.JUMP, Flow.RETURN):
                await self._aim(origin + len(code), _Goal.FORK)

    async def _go_on(self, address: int, top: int) -> bool:
        base, inlined = await self._frame_now()
        if base < self._frame[0]:
            return False
        if self._reader.code.find(address):
            return self._goals.get(address) is _Goal.LINE
        instruction = await self._instruction(address)
        is_new = (instruction.path, instruction.line) != self._line
        is_inside_call = inlined > self._frame[1] and self._depth is StepDepth.OVER
        if is_new and has_source(instruction.path) and not is_inside_call:
            return True
        if instruction.line:
            await self._plan(address, top)
        return False

    async def _enter(self, address: int) -> bool:
        """The thread is at the start of a function, or of the stub that leads to one."""
        if self._reader.code.find(address):
            return False
        head = await self._backend.disassemble(address, address + amd64.MAX_INSTRUCTION)
        if has_source(head[0].path) and not amd64.sets_up_frame(b"".join(one.code for one in head)):
            return True
        if symbol := head[0].symbol:
            placed = await self._backend.add_spot(FunctionSpot(symbol.removesuffix("@plt")))
            self.spots.append(placed.id)
            if has_source(placed.path):
                self._entered.add(placed.id)
        return False

    async def _plan(self, start: int, top: int) -> None:
        """Aims at every way out of the line that the thread is on."""
        first = await self._instruction(start)
        waiting, seen = [start], set()
        while waiting:
            if (address := waiting.pop()) in seen:
                continue
            seen.add(address)
            instruction = await self._instruction(address)
            if (instruction.path, instruction.line) != (first.path, first.line):
                await self._aim(address, _Goal.LINE)
                continue
            flow, target = amd64.flow(instruction.code, address)
            if (flow is Flow.CALL and self._depth is StepDepth.INTO) or (flow is Flow.JUMP and not target):
                await self._aim(address, _Goal.FORK)
                if address == start:
                    self._single = (start, top)
            if target and flow is not Flow.CALL:
                waiting.append(target)
            if flow not in (Flow.JUMP, Flow.RETURN):
                waiting.append(address + len(instruction.code))

    async def _aim_at_caller(
        self, stack: Sequence[Activation], modules: Collection[Module], top: int
    ) -> None:
        for level, caller in enumerate(stack[1:], 1):
            is_users = caller.method.module in modules if caller.method else has_source(caller.native.path)
            if is_users or self._by_instruction:
                caller_top = await self._stack_pointer(level)
                # An inlined function has no return address.
                if caller_top != top:
                    self._return = (self._spared(caller.native.address), caller_top)
                    await self._aim(self._return[0], _Goal.RETURN)
                    return

    def _spared(self, address: int) -> int:
        """The address, or the next one if Mono's agent may want to write there."""
        body = self._reader.code.find(address) if self._beside_agent else None
        site = body.site_around(address) if body else None
        return site.second if site and site.start == address else address

    async def _aim(self, address: int, goal: _Goal) -> None:
        if address not in self._goals:
            self.spots.append((await self._backend.add_spot(AddressSpot(address))).id)
        if self._goals.get(address) in (None, _Goal.RETURN):
            self._goals[address] = goal

    async def _instruction(self, address: int) -> Instruction:
        if address not in self._code:
            end = address + (1 if self._by_instruction else _WINDOW)
            self._code.update((one.address, one) for one in await self._backend.disassemble(address, end))
        return self._code[address]

    async def _place(self) -> tuple[int, int]:
        names = (amd64.PROGRAM_COUNTER, amd64.STACK_POINTER)
        (registers,) = await self._backend.registers(self.thread, [0], names)
        return registers[amd64.PROGRAM_COUNTER], registers[amd64.STACK_POINTER]

    async def _stack_pointer(self, level: int) -> int:
        (registers,) = await self._backend.registers(self.thread, [level], [amd64.STACK_POINTER])
        return registers[amd64.STACK_POINTER]

    async def _frame_now(self) -> tuple[int, int]:
        """What tells the current call from others, and how many functions are inlined at this place."""
        top, inlined = await self._stack_pointer(0), 0
        while (base := await self._stack_pointer(inlined + 1)) == top and inlined < _MAX_INLINED:
            inlined += 1
        return base, inlined
