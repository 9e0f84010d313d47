"""Which fields and properties of a type are shown, and what its debugger attributes say."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct, structs

from mono_dap.engine.relations import is_assignable, methods_named, properties
from mono_dap.engine.types import Field, Method, Type
from mono_dap.symbols import Attribute, NamedSig

_NEVER, _ROOT_HIDDEN = 0, 3


class Member(Struct, frozen=True):
    name: str
    source: Field | Method
    """A property that only holds a value is shown by its field, which costs no call."""
    is_property: bool
    is_public: bool
    is_root_hidden: bool
    is_shadowed: bool = False
    """A derived type has a member of the same name."""


def _browsable(attributes: tuple[Attribute, ...]) -> object:
    states = (each.arguments[0] for each in attributes if each.name.endswith(".DebuggerBrowsableAttribute"))
    return next(states, None)


@lru_cache(maxsize=4096)
def members_of(of: Type, *, static: bool, raw: bool = False) -> tuple[Member, ...]:
    """Those of base types come first. `raw` shows the fields that DebuggerBrowsable hides too."""
    found: list[Member] = []
    taken: set[str] = set()
    overridden: set[str] = set()
    for owner in of.lineage():
        own = []
        for member, is_override in _declared(owner, static, raw):
            if not (member.is_property and member.name in overridden):
                own.append(structs.replace(member, is_shadowed=member.name in taken))
            (overridden.add if is_override else overridden.discard)(member.name)
        taken.update(member.name for member in own)
        found[:0] = own
    return tuple(found)


def _declared(owner: Type, static: bool, raw: bool) -> Iterator[tuple[Member, bool]]:
    fields = {field.name: field for field in owner.fields if field.definition.is_static == static}
    shown = []
    for each in properties(owner):
        getter = each.getter
        if getter and getter.is_static == static and not each.parameter_types and each.name.isidentifier():
            backings = (
                f"<{each.name}>k__BackingField",
                f"<{each.name}>i__Field",
                f"<{each.name}>",
                f"{each.name}@",
            )
            backing = next((fields.pop(name) for name in backings if name in fields), None)
            # A hidden getter stays hidden even then: some block, as a task's Result does.
            if (state := _browsable(each.attributes)) != _NEVER or (raw and backing):
                source = backing or owner.system.method(owner, getter)
                member = Member(each.name, source, True, getter.is_public, state == _ROOT_HIDDEN and not raw)
                shown.append((member, getter.is_virtual and not getter.is_new_slot))
    for name, field in fields.items():
        state = None if raw else _browsable(field.definition.attributes)
        if state != _NEVER and (raw or name.isidentifier()):
            yield Member(name, field, False, field.definition.is_public, state == _ROOT_HIDDEN), False
    yield from shown


def attribute_of(of: Type, name: str) -> tuple[Type, Attribute] | None:
    """A debugger attribute that a type has or inherits, with the type that has it."""
    for each in of.lineage():
        for attribute in each.definition.attributes if each.definition else ():
            if attribute.name == f"System.Diagnostics.{name}Attribute":
                return each, attribute
    return None


def proxy_constructor(of: Type) -> Method | None:
    found = attribute_of(of, "DebuggerTypeProxy")
    if found is None or not isinstance(spelled := found[1].arguments[0], str):
        return None
    owner, system = found[0], of.system
    name, _, assembly = spelled.partition(",")
    (namespace, _, outermost), inner = name.partition("+")[0].rpartition("."), name.split("+")[1:]
    for module in (system.module_named(assembly.partition(",")[0].strip()), owner.module, system.corlib):
        proxy = (
            system.resolve(NamedSig(None, namespace, (outermost, *inner), False), module) if module else None
        )
        if proxy and proxy.definition and proxy.module and len(proxy.arguments) in (0, len(owner.arguments)):
            proxy = system.named(proxy.module, proxy.definition, owner.arguments[: len(proxy.arguments)])
            constructors = (
                each for each in methods_named(proxy, ".ctor") if len(each.definition.parameters) == 1
            )
            return next((each for each in constructors if is_assignable(of, each.parameter_type(0))), None)
    return None
