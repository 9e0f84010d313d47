"""Lazy readers for .NET assemblies and their Portable PDB or MDB symbols, behind one interface.

Start with `Assembly.open(path)`. A corrupt file raises `SymbolError`, also from lazy properties.
"""

from mono_dap.symbols.assembly import Assembly
from mono_dap.symbols.attributes import Attribute
from mono_dap.symbols.binary import SymbolError
from mono_dap.symbols.body import ClauseKind, ExceptionClause, MethodBody
from mono_dap.symbols.definitions import FieldDef, MethodDef, Parameter, PropertyDef, TypeDef
from mono_dap.symbols.interface import MethodSymbols, Symbols
from mono_dap.symbols.model import (
    AnonymousScope,
    Await,
    CapturedScope,
    CapturedVariable,
    Constant,
    Document,
    HoistedScope,
    Import,
    Local,
    Location,
    Scope,
    ScopeVariable,
    SequencePoint,
)
from mono_dap.symbols.signatures import (
    ArraySig,
    ByRefSig,
    ElementType,
    FunctionPointerSig,
    GenericSig,
    NamedSig,
    PointerSig,
    PrimitiveSig,
    TypeParameterSig,
    TypeSig,
)

__all__ = [
    "AnonymousScope",
    "ArraySig",
    "Assembly",
    "Attribute",
    "Await",
    "ByRefSig",
    "CapturedScope",
    "CapturedVariable",
    "ClauseKind",
    "Constant",
    "Document",
    "ElementType",
    "ExceptionClause",
    "FieldDef",
    "FunctionPointerSig",
    "GenericSig",
    "HoistedScope",
    "Import",
    "Local",
    "Location",
    "MethodBody",
    "MethodDef",
    "MethodSymbols",
    "NamedSig",
    "Parameter",
    "PointerSig",
    "PrimitiveSig",
    "PropertyDef",
    "Scope",
    "ScopeVariable",
    "SequencePoint",
    "SymbolError",
    "Symbols",
    "TypeDef",
    "TypeParameterSig",
    "TypeSig",
]
