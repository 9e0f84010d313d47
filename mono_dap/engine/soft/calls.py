"""Calls into the debuggee that can always be taken back.

A call that takes too long is aborted when its task is cancelled. A call that recurses for ever would
overflow the stack, which kills the process, long before that. So the methods that it can reach get a
breakpoint that fires every few hundred entries, and the call is aborted if the stack has grown too deep.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import METHOD_ENTRY, Returned, Threw
from mono_dap.engine.relations import dereferenced, is_nullable
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError, Reply
from mono_dap.engine.soft.decoding import Decoder, can_send
from mono_dap.engine.soft.encoding import Encoder
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.replies import CallOutcome
from mono_dap.engine.soft.wire import AgentEvent, AgentTooOld, EventKind, RawValue, Tag
from mono_dap.engine.tasks import taking
from mono_dap.engine.types import Method, Type
from mono_dap.engine.values import Object, Value
from mono_dap.symbols import ElementType, MethodDef
lazy from mono_dap.symbols import il

MAX_CALL_DEPTH = 2000
_ENTRIES_BETWEEN_LOOKS = 200
_MAX_WATCHED_METHODS = 32
_ABORT_SECONDS = 1


class Calls:
    def __init__(self, agent: Agent, mirrors: Mirrors, decoder: Decoder, encoder: Encoder) -> None:
        self.has_called = False
        self._agent = agent
        self._mirrors = mirrors
        self._decoder = decoder
        self._encoder = encoder
        self._one_at_a_time = trio.Lock()
        self._watched_ids: dict[Method, list[int]] = {}
        self._watches: list[tuple[int, Reply[int]]] = []
        self._abort: Callable[[], object] = lambda: None
        self._overflowing = trio.Event()
        self._depth_before = 0
        self._halted = False

    async def call(
        self,
        thread: int,
        depth: int,
        domain: int,
        method: Method,
        this: Value | None,
        arguments: Sequence[Value],
        virtual: bool,
    ) -> Returned | Threw:
        """`thread` is the agent's object, and `depth` how many frames it has."""
        definition = method.definition
        declared = [method.parameter_type(index) for index in range(len(definition.parameters))]
        is_new = definition.name == ".ctor" and this is None
        result = method.owner if is_new else method.resolve(definition.return_type)
        outputs = (this is not None and method.owner.is_value_type) or any(
            each.code == ElementType.BYREF for each in declared
        )
        passed = [result, *declared, *([] if definition.is_static else [method.owner])]
        if not can_send(result, definition.return_type) or any(map(_lives_on_the_stack, passed)):
            raise DebugError(
                f"{definition.name} cannot be called: it passes a ref struct or a function pointer."
            )
        features = self._agent.features
        if result.code == ElementType.BYREF and not features.returns_references:
            raise AgentTooOld("call a method that returns a reference")
        if is_new and result.code == ElementType.STRING and not features.constructs_strings:
            raise AgentTooOld("call a constructor of string")
        if not features.passes_nullables and any(is_nullable(dereferenced(each)) for each in declared):
            raise AgentTooOld("pass a nullable argument")

        method_id = await self._mirrors.method_id(method, domain)
        raw_this = (Tag.NULL, None) if this is None else await self._encoder.raw(this, method.owner, domain)
        raws = [
            await self._encoder.raw(value, of, domain) for value, of in zip(arguments, declared, strict=True)
        ]
        watched = await self._methods_to_watch(_overrider(method, this) if virtual else method)
        async with taking(self._one_at_a_time):
            self._depth_before = depth
            outcome = await self._run(
                thread, method_id, raw_this, raws, watched, virtual and this is not None, outputs
            )
        if outcome.threw:
            (exception,) = await self._decoder.values(
                outcome.values, [method.owner.system.primitive(ElementType.OBJECT)]
            )
            if not isinstance(exception, Object):
                raise DebugError(f"{definition.name} threw an exception that cannot be read.")
            return Threw(exception)
        value, *rest = await self._decoder.values(outcome.values, [result, method.owner, *declared])
        if not rest:
            return Returned(value, this, arguments)
        return Returned(value, rest[0] if this is not None and method.owner.is_value_type else this, rest[1:])

    async def _run(
        self,
        thread: int,
        method: int,
        this: RawValue,
        arguments: list[RawValue],
        watched: list[int],
        virtual: bool,
        outputs: bool,
    ) -> CallOutcome:
        agent = self._agent
        self.has_called, self._halted, self._overflowing = True, False, trio.Event()
        try:
            with agent.calling(thread):
                self._watches = [self._watch(each) for each in watched]
                reply = agent.call(
                    thread,
                    method,
                    this,
                    arguments,
                    virtual=virtual,
                    outputs=outputs,
                    breakpoints=bool(watched),
                )
                self._abort = lambda: agent.abort_call(thread, reply)
                try:
                    if watched:
                        await self._stand_by(reply)
                    return await reply
                except AgentError:
                    if self._overflowing.is_set():
                        raise DebugError(
                            f"The call was aborted after recursing {MAX_CALL_DEPTH} frames deep."
                        ) from None
                    raise
                finally:
                    if not reply.done:
                        await self._take_back(reply)
        finally:
            if self._watches or self._halted:
                with trio.move_on_after(_ABORT_SECONDS, shield=True):
                    await self._clear_watches()
                    if self._halted:
                        await agent.frames(thread)  # A halt inside the call has renumbered them.

    async def _take_back(self, reply: Reply[CallOutcome]) -> None:
        with trio.move_on_after(_ABORT_SECONDS, shield=True):
            while not reply.done:  # An abort is ignored until the call has begun.
                self._abort()
                with trio.move_on_after(0.01):
                    await reply.outcome()

    async def _stand_by(self, reply: Reply[CallOutcome]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._abort_when_overflowing)
            with suppress(DebugError):
                await reply
            nursery.cancel_scope.cancel()

    def _watch(self, method: int) -> tuple[int, Reply[int]]:
        return method, self._agent.set_breakpoint(method, METHOD_ENTRY, only_hit=_ENTRIES_BETWEEN_LOOKS)

    async def note_halt(self, events: list[AgentEvent]) -> None:
        """The calling thread has halted inside the call, and is going to be resumed."""
        self._halted = True
        fired = {event.request for event in events if event.kind == EventKind.BREAKPOINT}
        for index, (method, reply) in enumerate(self._watches):
            if (request := await reply.outcome()) in fired and isinstance(request, int):
                self._agent.clear_request(EventKind.BREAKPOINT, request)
                self._watches[index] = self._watch(method)
                if len(await self._agent.frames(events[0].thread)) > self._depth_before + MAX_CALL_DEPTH:
                    await self._clear_watches()
                    self._overflowing.set()
                    return

    async def _clear_watches(self) -> None:
        while self._watches:
            if isinstance(request := await self._watches.pop()[1].outcome(), int):
                self._agent.clear_request(EventKind.BREAKPOINT, request)

    async def _abort_when_overflowing(self) -> None:
        """An abort can be sent only once, and a halted thread takes it only if it calls into the runtime."""
        await self._overflowing.wait()
        await trio.sleep(0.0005)  # Long enough for it to be resumed, and too short to fill its stack.
        self._abort()
        self._agent.flush()

    async def _methods_to_watch(self, method: Method) -> list[int]:
        if method not in self._watched_ids:
            is_core = method.module is method.owner.system.corlib
            reachable = () if is_core else _may_recurse(method.definition)
            if reachable and _calls_itself_first(method.definition):
                raise DebugError(
                    f"{method.definition.name} was not called: it would go on recursing for ever."
                )
            found = await self._mirrors.definition_ids([(method.module, token) for token in reachable])
            self._watched_ids[method] = list(found.values())
        return self._watched_ids[method]


def _lives_on_the_stack(of: Type) -> bool:
    of = of.element if of.code == ElementType.BYREF and of.element else of
    if of.code != ElementType.VALUETYPE or of.definition is None:
        return of.code == ElementType.TYPEDBYREF
    return any(attribute.name.endswith(".IsByRefLikeAttribute") for attribute in of.definition.attributes)


def _overrider(method: Method, this: Value | None) -> Method:
    """The method that a virtual call most likely reaches."""
    wanted = method.definition
    for owner in this.type.lineage() if this is not None and wanted.is_virtual else ():
        for each in owner.definition.methods if owner.definition else ():
            same_name = each.name == wanted.name or each.name.endswith("." + wanted.name)
            if same_name and each.is_virtual and len(each.parameters) == len(wanted.parameters):
                return owner.system.method(owner, each)
    return method


@lru_cache(maxsize=1024)
def _may_recurse(start: MethodDef) -> tuple[int, ...]:
    """The methods of the same assembly that a method reaches, and that themselves make calls."""
    seen, callers = [start], []
    for method in seen:
        called = [
            il.member(start.assembly, each.token) for each in il.instructions(method) if each.name in il.CALLS
        ]
        if called:
            callers.append(method.token)
        for token in {each.definition for each in called if each.definition}:
            if (callee := start.assembly.method(token)) not in seen and len(seen) < _MAX_WATCHED_METHODS:
                seen.append(callee)
    return tuple(callers)


def _calls_itself_first(method: MethodDef) -> bool:
    """Whether a method without parameters calls itself, on the same object, before it can branch."""
    first = [each for each in il.instructions(method) if each.name != "nop"][:2]
    call = first[-1 if not method.is_static else 0]
    on_itself = method.is_static or first[0].name == "ldarg.0"
    return on_itself and not method.parameters and call.name in il.CALLS and call.operand == method.token
