"""Types, members, signatures, bodies and attributes."""

from pathlib import Path
from uuid import UUID

import pytest

from mono_dap.symbols import (
    ArraySig,
    Assembly,
    ByRefSig,
    ClauseKind,
    ElementType,
    GenericSig,
    NamedSig,
    PointerSig,
    PrimitiveSig,
    SymbolError,
    TypeParameterSig,
)
from tests.symbols.samples import build_shapes, method_named

INT, STRING = PrimitiveSig(ElementType.I4), PrimitiveSig(ElementType.STRING)


@pytest.fixture
def assembly(symbol_format):
    return Assembly.open(build_shapes(symbol_format))


@pytest.fixture
def outer(assembly):
    return assembly.find_type("Shop", "Outer`1")


def test_identity(assembly):
    assert assembly.full_name == "Shapes, Version=1.2.3.4, Culture=neutral, PublicKeyToken=null"
    assert assembly.entry_point is None
    assert "mscorlib" in assembly.references
    assert str(UUID(assembly.mvid)) == assembly.mvid
    assert UUID(assembly.mvid).bytes_le in Path(assembly.path).read_bytes()


def test_finding_types(assembly, outer):
    (inner,) = outer.nested
    assert assembly.type(outer.token) is outer is inner.enclosing
    assert (inner.full_name, inner.generic_parameters) == ("Shop.Outer`1+Inner`1", ("T", "U"))
    assert assembly.find_type("", "Inner`1") is None
    assert assembly.find_type("System", "Uri") == "System"
    assert "Shop" in assembly.namespaces
    assert set(assembly.types_with_attribute("Shop.NoteAttribute")) == {outer, inner}


def test_base_and_interfaces(outer):
    definition = NamedSig("mscorlib", "System.Collections.Generic", ("List`1",), False)
    assert outer.base == GenericSig(definition, (TypeParameterSig(0, False),))
    assert [interface.full_name for interface in outer.interfaces] == ["System.IDisposable"]


def test_fields(outer):
    constants = {field.name: field.constant for field in outer.fields if field.is_literal}
    assert constants == {"Text": "a\0é", "Letter": "x", "Big": -5_000_000_000, "Nothing": None}
    assert {field.name: field.type for field in outer.fields if not field.is_literal} == {
        "counter": INT,
        "Grid": ArraySig(INT, 2),
        "Pointers": ArraySig(PointerSig(PrimitiveSig(ElementType.U1)), 0),
        "Folder": NamedSig("mscorlib", "System", ("Environment", "SpecialFolder"), True),
    }
    assert {field.declaring_type for field in outer.fields} == {outer}


def test_methods_and_properties(assembly, outer):
    pick, dispose = method_named(assembly, "Pick"), method_named(assembly, "Dispose")
    assert (pick.declaring_type, pick.generic_parameters, pick.is_static) == (outer, ("V",), True)
    assert [(p.name, p.type, p.is_out, p.default) for p in pick.parameters] == [
        ("item", TypeParameterSig(0, False), False, None),
        ("result", ByRefSig(pick.return_type), True, None),
        ("count", INT, False, 7),
    ]
    assert (dispose.is_abstract, dispose.is_virtual, dispose.body) == (True, True, None)
    assert method_named(assembly, "ProcessId").pinvoke_entry == "getpid"
    (indexer,) = outer.properties
    assert (indexer.parameter_types, indexer.getter.name, indexer.setter) == ((STRING,), "get_Item", None)


def test_body(assembly):
    body = method_named(assembly, "Pick").body
    last = {clause.kind: clause for clause in body.clauses}
    catch, filter_, finally_ = last[ClauseKind.CATCH], last[ClauseKind.FILTER], last[ClauseKind.FINALLY]
    assert catch.catch_type.full_name == "System.FormatException"
    assert catch.handler_end == filter_.filter_offset < filter_.handler_start
    assert body.il[finally_.handler_end - 1] == 0xDC  # endfinally
    assert STRING in body.local_types  # The pinned one.


def test_attribute_arguments(outer):
    def note(type_):
        return next(attribute for attribute in type_.attributes if attribute.name == "Shop.NoteAttribute")

    assert note(outer).arguments == ("é", 200, "Shop.Size", (1, 2), 2.5)
    assert note(outer).named == {"Targets": 4}
    assert note(outer.nested[0]).arguments == (None, 1, None, None, 200)
    assert note(outer.nested[0]).named == {"Rules": 2}  # Another assembly's enum of one byte.


@pytest.mark.parametrize("token", [0, 0x06000000, 0x06FFFFFF, 0x02000001])
def test_unknown_method_token(assembly, token):
    with pytest.raises(SymbolError, match="has no MethodDef"):
        assembly.method(token)
    assert assembly.symbols.method(token) is None
