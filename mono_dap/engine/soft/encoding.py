"""Our values in the form in which the agent takes them."""

from mono_dap.engine.errors import DebugError
from mono_dap.engine.soft.agent import Agent
from mono_dap.engine.soft.mirrors import Mirrors
from mono_dap.engine.soft.wire import AgentTooOld, RawValue, Tag
from mono_dap.engine.types import Type
from mono_dap.engine.values import Composite, Null, Object, Primitive, String, Value
from mono_dap.symbols import ElementType


class Encoder:
    def __init__(self, agent: Agent, mirrors: Mirrors) -> None:
        self._agent = agent
        self._mirrors = mirrors

    async def raw(self, value: Value, declared: Type, domain: int) -> RawValue:
        """A value for a variable of the declared type. The agent boxes a struct where an object is due."""
        if declared.code == ElementType.BYREF and declared.element:
            declared = declared.element
        match value:
            case Null():
                return Tag.NULL, None
            case String(handle=0):
                units = value.prefix.encode("utf-16", "surrogatepass")
                return Tag.OBJECT, await self._agent.create_string(
                    domain, units.decode("utf-16", "surrogatepass")
                )
            case Object():
                return Tag.OBJECT, value.handle
            case Primitive():
                return await self._primitive(value, declared, domain)
            case Composite():
                pairs = zip(value.fields, value.type.instance_fields, strict=True)
                return await self._struct(
                    value.type, [await self.raw(v, f.type, domain) for v, f in pairs], domain
                )
        raise DebugError(value.reason)

    async def _primitive(self, value: Primitive, declared: Type, domain: int) -> RawValue:
        of, number = value.type, value.value
        if of.code in (ElementType.PTR, ElementType.I, ElementType.U):
            address = Tag.I8, (int(number) + (1 << 63)) % (1 << 64) - (1 << 63)
            return address if of.code == ElementType.PTR else await self._struct(of, [address], domain)
        if of.is_enum:
            if of.arguments and declared.is_value_type and not self._agent.features.takes_generic_enums:
                raise AgentTooOld("take a value of an enum that is nested in a generic type")
            return await self._struct(of, [(of.instance_fields[0].type.code, number)], domain)
        if declared.is_value_type:
            return of.code, number
        return await self._struct(of, [(of.code, number)], domain)

    async def _struct(self, of: Type, fields: list[RawValue], domain: int) -> RawValue:
        type_id = await self._mirrors.type_id(of, domain)
        if not self._agent.knows_fields(type_id):
            await self._agent.type_fields(type_id)
        return Tag.VALUETYPE, (type_id, fields)
