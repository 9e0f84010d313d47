"""Binds interpolated strings."""

from functools import partial

from mono_dap.csharp import tree
from mono_dap.csharp.conversions import implicitly
from mono_dap.csharp.data import integer, string
from mono_dap.csharp.errors import CompileError
from mono_dap.csharp.literals import unescape
from mono_dap.csharp.runtime import Runtime
from mono_dap.csharp.strings import to_text
from mono_dap.csharp.syntax import Syntax
from mono_dap.csharp.tree import Expression
from mono_dap.engine.values import Value, split_pairs
from mono_dap.symbols import ElementType as E
lazy from mono_dap.csharp.binder import Binder

_MAX_WIDTH = 1_000_000


def interpolated(binder: Binder, syntax: Syntax) -> Expression:
    start, *pieces = syntax.children
    of = binder.system.primitive(E.STRING)

    def plain(text: str) -> str:
        return split_pairs(text.replace('""', '"') if "@" in start.text else unescape(text))

    parts: list[Expression] = []
    for piece in pieces:
        if piece.kind == "interpolation_quote":
            raise CompileError('Raw interpolated strings are not supported: write $"…".')
        if piece.kind != "interpolation":
            parts.append(tree.constant(string(of, plain(piece.text).replace("{{", "{").replace("}}", "}"))))
            continue
        width, form = 0, ""
        for clause in piece.children[2:-1]:
            if clause.kind == "interpolation_format_clause":
                form = plain(clause.text[1:])
            else:
                width = _width(binder, clause.children[0])
        value = binder.value(piece.children[1])
        if isinstance(value, tree.Untyped):
            value = implicitly(value, binder.system.primitive(E.OBJECT))
        parts.append(tree.Perform(of, partial(_formatted, width, form), [value]))
    return tree.Perform(of, _joined, parts)


def _width(binder: Binder, syntax: Syntax) -> int:
    width = implicitly(binder.value(syntax), binder.system.primitive(E.I4))
    if not isinstance(width, tree.Constant) or abs(integer(width.value)) >= _MAX_WIDTH:
        raise CompileError(f"The alignment {syntax.brief} must be a constant below {_MAX_WIDTH}.")
    return integer(width.value)


async def _formatted(width: int, form: str, runtime: Runtime, value: Value) -> Value:
    of, anything = map(runtime.engine.types.primitive, (E.STRING, E.OBJECT))
    if form:
        value = await runtime.call_core(
            of, "Format", None, (of, string(of, f"{{0:{form}}}")), (anything, value)
        )
    text = await to_text(runtime, value)
    return string(of, text.rjust(width).ljust(-width))


async def _joined(runtime: Runtime, *parts: Value) -> Value:
    return string(
        runtime.engine.types.primitive(E.STRING), "".join([await to_text(runtime, p) for p in parts])
    )
