"""Gives the syntax of types and namespaces its meaning at a place."""

from mono_dap.csharp import tuples
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.names import Names, Namespace
from mono_dap.csharp.place import Place
from mono_dap.csharp.syntax import Syntax, unsupported
from mono_dap.engine.relations import nullable
from mono_dap.engine.types import Type

OPEN = "<>"
"""The name of the type that stands for an argument left out, as in `List<>`."""


class TypeBinder:
    def __init__(self, place: Place) -> None:
        self.system = place.owner.system
        self.names = Names(place)

    def type(self, syntax: Syntax) -> Type:
        found = self.type_or_namespace(syntax)
        if isinstance(found, Namespace):
            raise CompileError(f"{syntax.brief} is a namespace, not a type.")
        return found

    def type_or_namespace(self, syntax: Syntax) -> Type | Namespace:
        match syntax.kind:
            case "predefined_type":
                return self.names.keyword(syntax.text)
            case "nullable_type":
                return nullable(self.type(syntax["type"]))
            case "pointer_type":
                return self.system.pointer(self.type(syntax["type"]))
            case "tuple_type":
                return tuples.tuple_type([self.type(each["type"]) for each in syntax.children])
            case "array_type":
                return self._array_type(syntax)
            case "identifier" | "generic_name":
                found = self.names.simple(syntax.name, self.type_arguments(syntax))
            case "qualified_name" | "alias_qualified_name":
                first, name = syntax.children[0], syntax["name"]
                outer = Namespace("") if first.text == "global" else self.type_or_namespace(first)
                found = self.names.inside(outer, name.name, self.type_arguments(name))
            case _:
                raise unsupported(syntax)
        if found is None:
            raise CompileError(
                f"No loaded assembly has a type {syntax.brief}: check it, or write its full name."
            )
        return found

    def _array_type(self, syntax: Syntax) -> Type:
        # C# writes the outermost rank first.
        ranks = []
        while syntax.kind == "array_type":
            ranks.append(syntax["rank"].tokens.count(",") + 1)
            syntax = syntax["type"]
        result = self.type(syntax)
        for rank in ranks:
            result = self.system.array(result, 0 if rank == 1 else rank)
        return result

    def type_arguments(self, name: Syntax) -> list[Type]:
        if name.kind != "generic_name":
            return []
        if not name.children[1].children:
            return [self.system.unknown(OPEN)] * (name.children[1].tokens.count(",") + 1)
        return [self.type(argument) for argument in name.children[1].children]
