"""The engine by itself, for what the adapter does not show."""

import pytest
import trio

from mono_dap.engine.errors import DebugError
from mono_dap.engine.events import BreakpointHit, Ended, Halt, ModulesLoaded, ThreadExited, ThreadStarted
from mono_dap.engine.interface import CodeLocation
from mono_dap.engine.native.runtime import layout
from mono_dap.engine.values import Unavailable
from tests.native.launching import launched
from tests.support import toolchain
from tests.support.debugging import assert_explains


def test_statics_threads_and_modules(runtime, programs):
    events, seen = [], []

    async def look(engine, thread):
        frame = (await engine.frames(thread))[0]
        types, module = engine.types, frame.method.module
        shared, span, own = await engine.read_statics(frame, frame.method.owner.fields[:3])
        counter, unused = (module.assembly.find_type("", name) for name in ("Counter`1", "Unused"))
        arguments = [types.core("System", name) for name in ("Int32", "String")]
        owners = [*(types.named(module, counter, [each]) for each in arguments), types.named(module, unused)]
        of_int, of_string, never = await engine.read_statics(frame, [owner.fields[0] for owner in owners])
        assert (shared.prefix, span.fields[0].value, of_int.value, of_string.value) == ("everyone", 42, 1, 2)
        assert isinstance(never, Unavailable)
        seen.append(({each.id: each.name for each in await engine.threads()}[thread], own.value))

    async def main():
        async with launched(runtime, toolchain.compile_csharp(programs / "Statics.cs")) as engine:
            while not isinstance(event := await engine.next_event(), Ended):
                events.append(event)
                if isinstance(event, ModulesLoaded) and (module := event.modules[0]).name == "Statics":
                    methods = module.assembly.find_type("", "Statics").methods
                    token = next(method.token for method in methods if method.name == "Look")
                    await engine.add_breakpoints([CodeLocation(module, token, 0)])
                if isinstance(event, BreakpointHit):
                    await look(engine, event.thread)
                if isinstance(event, Halt):
                    await engine.resume()
            assert event == Ended(0)

    trio.run(main)
    assert seen == [("A name longer than the kernel's, é", 20), (None, 10)]
    loaded = [event.modules[0].name for event in events if isinstance(event, ModulesLoaded)]
    assert loaded == ["mscorlib", "Statics"]
    started, exited = (
        [e.thread for e in events if isinstance(e, kind)] for kind in (ThreadStarted, ThreadExited)
    )
    assert started == sorted(exited) == [1, 2, 3]


def refusal(runtime, programs, **options):
    async def main():
        async with launched(runtime, toolchain.compile_csharp(programs / "Statics.cs"), **options):
            pass

    with pytest.raises(DebugError) as caught:
        trio.run(main)
    return str(caught.value)


def test_a_runtime_that_disagrees_with_the_layout_is_refused(runtime, programs, monkeypatch):
    monkeypatch.setitem(layout.ACCESSORS, "mono_method_get_token", 12)
    assert_explains(refusal(runtime, programs), "does not know", "mono_method_get_token", "soft")


def test_a_debugger_that_is_not_gdb_is_refused(programs):
    assert_explains(refusal(toolchain.runtime("6.8"), programs, debugger_path="false"), "gdb")
