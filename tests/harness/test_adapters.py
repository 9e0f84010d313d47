"""The same calls, against our adapter and against LLVM's."""

import shutil
import subprocess
from pathlib import Path

import pytest

from mono_dap.harness import HarnessError, Session
from tests.support import toolchain
from tests.support.debugging import native_debugger

C_PROGRAM = """
struct order { int price; };

int total(struct order order, int count)
{
    int sum = order.price * count;
    return sum; // @return
}

int main(void)
{
    struct order order = {7};
    return total(order, 3); // @call
}
"""


def lldb_adapter():
    lldb = Path(shutil.which(native_debugger("lldb"))).resolve()
    found = [path for name in ("lldb-dap*", "lldb-vscode*") for path in lldb.parent.glob(name)]
    return found[0] if found else toolchain.missing(f"There is no lldb-dap beside {lldb}.")


def test_lldbs_adapter_on_a_c_program(tmp_path):
    source, program = tmp_path / "order.c", tmp_path / "order"
    source.write_text(C_PROGRAM)
    subprocess.run([toolchain.tool("gcc"), "-g", "-o", program, source], check=True, timeout=60)
    with Session.spawn([lldb_adapter()], source=source) as session:
        stop = session.launch(program=program, disableASLR=False).run_to("call")
        assert stop["order"].members == {"price": "7"}
        session.set_function_breakpoints("total")
        assert session.resume().set("count", "4").value == "4"
        stop = session.next()
        assert (stop.marker, stop.locals["sum"], stop.evaluate("sum + 1").value) == ("return", "28", "29")
        assert stop.frames[1].marker == "call"
        assert session.finish() == 28


def test_function_breakpoints_and_setting_variables(dap_session):
    dap_session.launch(program=toolchain.compile_csharp("Orders.cs"))
    assert len(dap_session.set_function_breakpoints("Shop.Order.Total")) == 1
    stop = dap_session.resume()
    assert stop.locals["count"] == "3"
    assert (stop.set("count", "2 + 2").value, stop.locals["count"]) == ("4", "4")
    assert stop["this"].set("Price", "10").value == "10"
    assert stop.request("evaluate", {"expression": "count", "frameId": stop.top.id})["result"] == "4"
    assert dap_session.finish() == 40


def test_exception_filters_and_information(dap_session):
    dap_session.launch(program=toolchain.compile_csharp("Throws.cs"), args=["caught"])
    with pytest.raises(HarnessError, match=r"it offers .*always"):
        dap_session.set_exception_filters("all")
    dap_session.set_exception_filters("uncaught", conditions={"always": "FormatException"})
    assert [stop.exception[:2] for stop in dap_session.stops()] == [("System.FormatException", "c")]
