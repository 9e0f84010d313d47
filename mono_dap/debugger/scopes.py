"""The variables of a frame, as the source names them, wherever the compiler has moved them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mono_dap.csharp.data import from_constant
from mono_dap.csharp.place import Home, Named, Place, tuple_names
from mono_dap.debugger.generated import is_generated_type, is_move_next, kickoff_of, source_type
from mono_dap.engine.interface import Slot, SlotKind
from mono_dap.engine.relations import dereferenced
from mono_dap.engine.types import Field, Method, Type
from mono_dap.engine.values import Value
lazy from mono_dap.symbols import il

_THIS = Home(Slot(SlotKind.THIS))
_THIS_FIELDS = ("<>4__this", "$this", "$VB$Me")
# A state machine's local, with the number of its scope: Roslyn's C#, Visual Basic, mcs.
_HOISTED = re.compile(
    r"<(?P<roslyn>.*)>[58]__(?P<from_one>\d+)|\$VB\$ResumableLocal_(?P<vb>.+)\$(?P<from_zero>\d+)"
    r"|<(?P<mcs>.+)>__\d+|\$locvar\w+"
)
_CAPTURED = re.compile(r"\$VB\$Local_(\w+)|<(\w+)>(?:i__Field)?|(\w+)")
_GENERATED_NAME = re.compile(r"CS\$|VB\$|[$<]|$")
_QUERY_HOLDER = re.compile(r"<*>(?:h__TransparentIdentifier|__TranspIdent)")
_FSHARP_STATE = ("pc", "current")


@lru_cache(maxsize=512)
def place_of(method: Method, il_offset: int) -> Place:
    """What is in scope at an offset. Offsets that see the same variables get the same object."""
    scopes = method.symbols.scopes if method.symbols else ()
    inside = [index for index, scope in enumerate(scopes) if scope.start <= il_offset < scope.end]
    return _place(method, tuple(_Variables(method, il_offset).in_order()), inside[-1] if inside else None)


@lru_cache(maxsize=512)
def _place(method: Method, variables: tuple[Named, ...], scope: int | None) -> Place:
    declaring, arguments = method.definition.declaring_type, method.owner.arguments
    owner = source_type(declaring)
    while _is_fsharp_closure(owner.name) and owner.enclosing:
        owner = owner.enclosing
    names = (*declaring.generic_parameters, *method.definition.generic_parameters)
    return Place(
        method.module,
        method.owner.system.named(method.module, owner, arguments[: len(owner.generic_parameters)]),
        {each.name: each for each in variables},
        dict(zip(names, (*arguments, *method.arguments), strict=False)),
        method.symbols.scopes[scope].imports if method.symbols and scope is not None else (),
    )


def _is_fsharp_closure(name: str) -> bool:
    return "@" in name


def _is_closure(of: Type) -> bool:
    definition = of.definition
    return definition is not None and is_generated_type(definition) and "FixedBuffer" not in definition.name


class _Variables:
    """Gathers them from the outside in, so that an inner one takes the place of an outer of its name."""

    def __init__(self, method: Method, il_offset: int) -> None:
        self._method = method
        self._offset = il_offset
        self._outer: dict[str, Named] = {}
        self._own: dict[str, Named] = {}
        self._opened: set[Type] = set()

    def in_order(self) -> Iterator[Named]:
        method, definition = self._method, self._method.definition
        if method.module.symbols and is_move_next(definition):
            self._add_machine()
        elif not definition.is_static:
            owner = method.owner
            if _is_closure(owner) or (_is_fsharp_closure(owner.name) and definition.name != ".ctor"):
                self._open(owner, _THIS, self._outer)
            else:
                self._outer["this"] = Named("this", owner, _THIS)
        for index, parameter in enumerate(definition.parameters):
            home, declared = Home(Slot(SlotKind.ARGUMENT, index)), method.parameter_type(index)
            if _is_closure(dereferenced(declared)) or _QUERY_HOLDER.match(parameter.name):
                self._open(dereferenced(declared), home, self._outer)
            else:
                self._add(parameter.name or f"arg{index}", declared, home, tuple_names(parameter.attributes))
        self._add_locals()
        if "this" in self._outer:
            yield self._outer.pop("this")
        yield from self._own.values()
        yield from (each for name, each in self._outer.items() if name not in self._own)

    def _add_locals(self) -> None:
        method, body = self._method, self._method.definition.body
        if method.module.symbols is None:
            for slot in range(len(body.local_types) if body else 0):
                self._add(f"V_{slot}", method.local_type(slot), Home(Slot(SlotKind.LOCAL, slot)))
        for scope in method.symbols.scopes if method.symbols else ():
            if scope.start <= self._offset < scope.end:
                for local in scope.locals:
                    if not local.hidden:
                        home = Home(Slot(SlotKind.LOCAL, local.slot))
                        self._add(local.name, method.local_type(local.slot), home, local.tuple_names)
                for each in scope.constants:
                    declared = method.resolve(each.type)
                    self._add(each.name, declared, from_constant(declared, each.value), each.tuple_names)

    def _add(self, name: str, declared: Type, home: Home | Value, names: tuple[str | None, ...] = ()) -> None:
        declared = dereferenced(declared)
        if not _GENERATED_NAME.match(name):
            self._own[name] = Named(name, declared, home, names)
        elif _is_closure(declared) and isinstance(home, Home):
            self._open(declared, home, self._own)

    def _open(self, closure: Type, home: Home, into: dict[str, Named]) -> None:
        """Adds what a closure holds. What it only leads to is outer, whoever holds the closure."""
        if closure in self._opened:
            return
        self._opened.add(closure)
        # mcs lets a closure refer to its state machine, whose copies of variables are not the live ones.
        is_machine = closure.definition is not None and any(map(is_move_next, closure.definition.methods))
        is_sequence = _is_fsharp_closure(closure.name) and any(
            f.name == "pc" for f in closure.instance_fields
        )
        links = []
        for field in (each for each in closure.instance_fields if each.owner is closure):
            if field.name in _THIS_FIELDS or _is_closure(field.type) or _QUERY_HOLDER.match(field.name):
                links.append(field)
            elif (
                not is_machine
                and not (is_sequence and field.name in _FSHARP_STATE)
                and (name := _source_name(field))
            ):
                into[name] = Named(
                    name, field.type, home.then(field), tuple_names(field.definition.attributes)
                )
        for field in links:
            if not (is_machine and _HOISTED.fullmatch(field.name)):
                self._follow(field, home)

    def _follow(self, link: Field, home: Home) -> None:
        if link.name in _THIS_FIELDS and not _is_closure(link.type):
            self._outer.setdefault("this", Named("this", link.type, home.then(link)))
        else:
            further: dict[str, Named] = {}
            self._open(link.type, home.then(link), further)
            self._outer |= further

    def _add_machine(self) -> None:
        owner = self._method.owner
        self._open(owner, _THIS, self._outer)
        kickoff = kickoff_of(self._method.definition)
        order = [parameter.name for parameter in kickoff.parameters] if kickoff else []
        arguments = [(name, field) for field in owner.instance_fields if (name := _source_name(field))]
        arguments.sort(key=lambda pair: order.index(pair[0]) if pair[0] in order else len(order))
        hoisted = [
            (match["roslyn"] or match["vb"] or match["mcs"] or "", field)
            for field in owner.instance_fields
            if (match := _HOISTED.fullmatch(field.name)) and self._offset in self._scope_of(field, match)
        ]
        for name, field in (*arguments, *hoisted):
            self._add(name, field.type, _THIS.then(field), tuple_names(field.definition.attributes))

    def _scope_of(self, field: Field, match: re.Match[str]) -> range:
        recorded = self._method.symbols.hoisted_scopes if self._method.symbols else ()
        index = int(match["from_one"]) - 1 if match["from_one"] else int(match["from_zero"] or len(recorded))
        if index < len(recorded):
            return range(recorded[index].start, recorded[index].end)
        return _scopes_by_use(self._method).get(field.name, range(0))


def _source_name(field: Field) -> str | None:
    match = _CAPTURED.fullmatch(field.name)
    return match[1] or match[2] or match[3] if match else None


@lru_cache(maxsize=64)
def _scopes_by_use(method: Method) -> dict[str, range]:
    """An MDB does not tie hoisted locals to blocks, so each gets the least block that holds all its uses."""
    uses: dict[str, list[int]] = {}
    for each in il.instructions(method.definition):
        if each.operand_kind == "InlineField":
            uses.setdefault(il.member(method.definition.assembly, each.token).name, []).append(each.offset)
    blocks = [range(scope.start, scope.end) for scope in (method.symbols.scopes if method.symbols else ())]
    whole = range(len(method.definition.body.il) if method.definition.body else 0)
    return {
        name: min(
            (b for b in blocks if at[0] in b and at[-1] in b and not name.endswith(">__0")),
            key=len,
            default=whole,
        )
        for name, at in uses.items()
    }
