"""Call frame information, against pyelftools and against noise."""

from contextlib import ExitStack, suppress

from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from mono_dap.engine.native import cfi, linux
from mono_dap.engine.native.libraries import Libraries
from mono_dap.engine.native.runtime.memory import BadMemory
from tests.support import toolchain
from tests.support.running import running


@given(st.binary(max_size=40), st.integers(0, 300), st.binary(max_size=8))
def test_any_program_gives_rules_or_is_called_corrupt(program, offset, prelude):
    with suppress(BadMemory):
        frame, saved = cfi.run(program, offset, prelude=prelude)
        assert all(isinstance(place, cfi.Place) for place in (frame, *saved.values()))


def test_rules_agree_with_pyelftools(tmp_path):
    program = toolchain.compile_csharp("Stuck.cs")
    with running(toolchain.runtime("6.8"), program, tmp_path) as stuck, ExitStack() as files:
        process = linux.open_process(stuck.pid, files)
        loader = next(mapping for mapping in process.mappings() if "/ld-" in mapping.path)
        library = Libraries(process).at(loader.start)
        entries = ELFFile(files.enter_context(open(loader.path, "rb"))).get_dwarf_info().EH_CFI_entries()
        compared = 0
        for entry in (each for each in entries if isinstance(each, FDE)):
            end = entry["initial_location"] + entry["address_range"]
            rows = {row["pc"]: row for row in entry.get_decoded().table}
            for row in (each for each in rows.values() if each["cfa"].expr is None and each["pc"] < end):
                rules = library.rules(loader.start + row["pc"])
                assert rules.frame == cfi.Place(row["cfa"].reg, row["cfa"].offset, False)
                for number, rule in row.items():
                    if isinstance(number, int) and rule.type == "OFFSET":
                        assert rules.saved[number] == cfi.Place(None, rule.arg, True)
                compared += 1
    assert compared > 500
