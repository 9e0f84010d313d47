"""Completes the agent's raw values: it sends only an id for an object, so types and sizes are fetched."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.connection import AgentError, Reply
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.wire import RawValue, Tag
from mono_dap.engine.types import Type, TypeSystem
from mono_dap.engine.values import (
    STRING_PREFIX,
    Array,
    Composite,
    Null,
    Object,
    Primitive,
    String,
    Unavailable,
    Value,
    units_to_text,
)
from mono_dap.symbols import ElementType, FunctionPointerSig, TypeSig

UNSENDABLE = "The runtime's debugger agent cannot read a function pointer."


def can_send(declared: Type, signature: TypeSig | None = None) -> bool:
    """Whether the agent can encode a variable. It aborts the debuggee on a function pointer."""
    return not isinstance(signature, FunctionPointerSig) and _has_sendable_fields(declared)


@cache
def _has_sendable_fields(declared: Type) -> bool:
    if declared.code != ElementType.VALUETYPE:
        return True
    return all(can_send(field.type, field.definition.type) for field in declared.instance_fields)


class Decoder:
    def __init__(self, agent: Agent, system: TypeSystem, mirrors: Mirrors) -> None:
        self._agent = agent
        self._system = system
        self._mirrors = mirrors

    async def values(self, raws: Sequence[RawValue], declared: Iterable[Type]) -> list[Value]:
        """At most two round trips for any number of values, once their types have been seen."""
        references: dict[int, int] = {}
        type_ids: set[int] = set()
        _gather(raws, references, type_ids)
        texts = await self._complete(references, type_ids) if references or type_ids else {}
        return [self._build(raw, each, texts) for raw, each in zip(raws, declared, strict=False)]

    async def _complete(self, references: dict[int, int], type_ids: set[int]) -> dict[int, str]:
        """Learns types and sizes, and gives the start of each string."""
        agent = self._agent
        asked: list[Reply[Any]] = []
        for handle, tag in references.items():
            if tag == Tag.STRING:
                if handle not in agent.string_lengths:
                    asked.append(agent.string_length(handle))
                continue
            if handle not in agent.object_types:
                asked.append(agent.object_type(handle))
            if tag in (Tag.SZARRAY, Tag.ARRAY) and handle not in agent.array_bounds:
                asked.append(agent.array_dimensions(handle))
        for reply in asked:
            await reply.outcome()
        prefixes = {
            handle: self.ask_prefix(handle) for handle in references if handle in agent.string_lengths
        }
        type_ids.update(agent.object_types[handle] for handle in references if handle in agent.object_types)
        await self._mirrors.learn_types(type_ids)
        texts = {}
        for handle, prefix in prefixes.items():
            if not isinstance(units := await prefix.outcome(), AgentError):
                texts[handle] = units_to_text(units, "be")
        return texts

    def ask_prefix(self, string: int) -> Reply[bytes]:
        return self._agent.string_units(string, 0, min(self._agent.string_lengths[string], STRING_PREFIX))

    def _build(self, raw: RawValue, declared: Type, texts: dict[int, str]) -> Value:
        tag, payload = raw
        if tag < Tag.STRING:
            if tag != declared.code:
                declared = self._system.primitive(ElementType(tag))
            return Null(declared) if payload is None else Primitive(declared, payload)
        if declared.code == ElementType.BYREF and declared.element:
            declared = declared.element
        if tag in Tag.REFERENCES:
            return self._reference(payload, declared, texts)
        if tag == Tag.VALUETYPE:
            return self._struct(self._mirrors.types[payload[0]], payload[1], texts)
        if tag == Tag.PTR:
            return Primitive(declared, payload)
        if tag == Tag.FNPTR:  # Later agents send one unasked, as a field of a boxed struct.
            return Unavailable(declared, UNSENDABLE)
        if tag == Tag.PARENT_VTYPE:
            return Unavailable(declared, "This boxed struct contains itself.")
        return (
            Unavailable(declared, "The reference is not set yet.")
            if declared.is_value_type
            else Null(declared)
        )

    def _reference(self, handle: int, declared: Type, texts: dict[int, str]) -> Value:
        agent = self._agent
        if handle in texts:
            string = self._system.primitive(ElementType.STRING)
            return String(string, handle, 0, agent.string_lengths[handle], texts[handle])
        type_id = agent.object_types.get(handle)
        if type_id is None:
            return Unavailable(declared, str(AgentError(20)))
        real = self._mirrors.types[type_id]
        if bounds := agent.array_bounds.get(handle):
            lengths, lower_bounds = zip(*bounds, strict=True)
            return Array(real, handle, type_id, lengths, lower_bounds)
        return Object(real, handle, type_id)

    def _struct(self, real: Type, raws: list[RawValue], texts: dict[int, str]) -> Value:
        if real.definition is None:
            return Unavailable(real, "The assembly that defines this struct cannot be read.")
        # Enums, native integers and boxed numbers all travel as a struct with one field.
        if real.is_enum or real.code not in (ElementType.VALUETYPE, ElementType.TYPEDBYREF):
            number = raws[0][1]
            signed = real.code == ElementType.I and number >> 63 == 1
            return Primitive(real, number - (1 << 64) if signed else number)
        pairs = zip(raws, real.instance_fields, strict=False)
        return Composite(real, tuple(self._build(raw, field.type, texts) for raw, field in pairs))


def _gather(raws: Sequence[RawValue], references: dict[int, int], type_ids: set[int]) -> None:
    for tag, payload in raws:
        if tag in Tag.REFERENCES:
            references[payload] = tag
        elif tag == Tag.VALUETYPE:
            type_ids.add(payload[0])
            _gather(payload[1], references, type_ids)
