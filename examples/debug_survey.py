"""Debugs Survey.cs through the harness, once with each engine. Its argument is the compiled program."""

import sys
from pathlib import Path

from mono_dap.harness import HarnessError, Session, Stop

SOURCE = Path(__file__).resolve().with_name("Survey.cs")
ENGINES = {"soft": "Mono's debugger agent", "native": "gdb, with no agent"}


def show(action: str, stop: Stop) -> None:
    print(f"\n{action}: line {stop.line}  {SOURCE.read_text().splitlines()[stop.line - 1].strip()}")
    for frame in stop.frames:
        address = frame.raw.get("instructionPointerReference", "")
        print(f"  at {frame.name}, line {frame.line}  {address}".rstrip())
    for variable in stop.variables:
        fields = ", ".join(f"{name} = {value}" for name, value in variable.members.items())
        print(f"     {variable.name} = {variable.value} {fields}".rstrip())


def debug(program: Path, engine: str) -> None:
    print(f"\n=== The {engine} engine: {ENGINES[engine]} ===")
    with Session.spawn(source=SOURCE) as session:
        session.launch(program=program, engine=engine)
        show("breakpoint", session.run_to("fill"))
        for _ in range(3):
            show("step over", session.next())
        show("step in", session.step_in())
        show("breakpoint", session.run_to("divide"))
        show("step out", session.step_out())
        code = session.finish()
        print(f"\noutput: {session.output}exit code: {code}")


if __name__ == "__main__":
    try:
        for engine in ENGINES:
            debug(Path(sys.argv[1]).absolute(), engine)
    except HarnessError as error:
        sys.exit(error.message)
