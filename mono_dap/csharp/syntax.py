"""Parses the text of an expression. Kinds and field names are those of tree-sitter's C# grammar."""

from functools import cache, lru_cache

import tree_sitter
import tree_sitter_c_sharp
from msgspec import Struct

from mono_dap.csharp.errors import CompileError

MAX_LENGTH = 10_000
MAX_DEPTH = 100
EXCEPTION = "$exception"
_BEFORE, _AFTER = b"_=(\n", b"\n);"


class Syntax(Struct, frozen=True):
    kind: str
    text: str
    children: tuple[Syntax, ...]
    """Without punctuation and keywords."""
    tokens: tuple[str, ...]
    """The punctuation and keywords."""
    fields: dict[str, Syntax]

    def __getitem__(self, field: str) -> Syntax:
        return self.fields[field]

    @property
    def name(self) -> str:
        """What an identifier or a generic name names."""
        return (self.children[0] if self.kind == "generic_name" else self).text.removeprefix("@")

    @property
    def brief(self) -> str:
        return _brief(self.text)


def unsupported(syntax: Syntax) -> CompileError:
    return CompileError(f"The evaluator does not support '{syntax.brief}' ({syntax.kind.replace('_', ' ')}).")


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_c_sharp.language()))


@lru_cache(maxsize=256)
def parse(text: str) -> Syntax:
    if len(text) > MAX_LENGTH:
        raise CompileError(f"The expression is longer than {MAX_LENGTH} characters: shorten it.")
    text = text.strip().removesuffix(";")
    if not text:
        raise CompileError("The expression is empty: type one, such as count > 3.")
    source = _BEFORE + text.encode(errors="surrogatepass") + _AFTER
    # The stand-in is as long as the name, so every node's text can be cut from the original.
    root = _parser().parse(source.replace(EXCEPTION.encode(), b"_exception")).root_node
    if root.has_error:
        raise _syntax_error(root, source)
    whole = root.named_descendant_for_byte_range(len(_BEFORE) - 2, len(source) - 1)
    if whole is None or whole.type != "parenthesized_expression":
        raise CompileError(f"Syntax error: '{_brief(text)}' is not a single expression.")
    return _convert(whole, source, 0).children[0]


def _convert(node: tree_sitter.Node, source: bytes, depth: int) -> Syntax:
    if depth > MAX_DEPTH:
        raise CompileError(f"The expression is nested more than {MAX_DEPTH} deep: simplify it.")
    children, tokens, fields = [], [], {}
    for index, child in enumerate(node.children):
        if child.type == "comment":
            continue
        converted = _convert(child, source, depth + 1)
        if child.is_named or child.type in ("this", "base"):
            children.append(converted)
        else:
            tokens.append(converted.text)
        if field := node.field_name_for_child(index):
            fields[field] = converted
    text = source[node.start_byte : node.end_byte].decode(errors="surrogatepass")
    return Syntax(node.type, text, tuple(children), tuple(tokens), fields)


def _syntax_error(node: tree_sitter.Node, source: bytes) -> CompileError:
    while inner := next((child for child in node.children if child.has_error or child.is_missing), None):
        node = inner
    first, last = len(_BEFORE), len(source) - len(_AFTER)
    start, end = max(node.start_byte, first), min(node.end_byte, last)
    if node.is_missing or start >= end:
        wanted = f"'{node.type}'" if node.is_missing and not node.is_named else "something"
        before = source[first : min(start, last)].decode(errors="replace").rstrip()[-30:]
        place = f"after '{_brief(before)}'" if before else "at the start"
        return CompileError(f"Syntax error: {wanted} is missing {place}.")
    column = len(source[first:start].decode(errors="replace")) + 1
    found = _brief(source[start:end].decode(errors="replace"))
    return CompileError(f"Syntax error at column {column}: '{found}' is unexpected or incomplete.")


def _brief(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 60 else text[:60] + "…"
