"""Requests in any order, sensible or not, each get one answer and leave the program's result alone.

MONO_DAP_REQUESTS sets how many are sent to each engine, and MONO_DAP_SEED which ones.
"""

import contextlib
import os
import random
from collections import Counter, defaultdict, deque

import pytest

from mono_dap.harness import RequestFailed, Timeout
from tests.support import toolchain
from tests.support.debugging import each_engine, native_debugger, once, only

REQUESTS = int(os.environ.get("MONO_DAP_REQUESTS", "300"))
SEED = int(os.environ.get("MONO_DAP_SEED", "1"))

CSHARP, C = (toolchain.PROGRAMS / name for name in ("Tally.cs", "tally.c"))
UNDISTURBED = 42, "2:27 3:34 4:53 lost 0\n"
EXPRESSIONS = (
    *("n", "n + 1", "box", "box.Twice", "box.Items", "box.ToString()", "Tally.rounds", "results", "weight"),
    *("$exception", "box.Items[99]", "1 / (n - n)", "missing", "(", "", '"a" + n', "Math.Max(n, 3)"),
)
FUNCTIONS = "Tally.Fib", "Adjust", "Tally.Later", "Squares", "weigh", "Nothing.Here", "("
CONDITIONS = (
    *[{}] * 4,
    *({"condition": text} for text in ("n == 3", "box.Twice > 0", "false", "missing", "(")),
    *({"hitCondition": text} for text in ("3", "%5", "soon")),
)
HANDLES = {
    "threads": "thread",
    "stackFrames": "frame",
    "targets": "target",
    "variablesReference": "variables",
    "sourceReference": "source",
    "memoryReference": "memory",
    "instructionPointerReference": "code",
    "dataId": "data",
}
"""The keys under which the adapter gives out things that later requests can name."""
MOVES = "continue", "next", "stepIn", "stepOut"
MACHINE_LEVEL = "disassemble", "readMemory", "setInstructionBreakpoints", "setDataBreakpoints"
"""These, like a breakpoint in C, would make a soft session a mixed one."""
NO_BREAKPOINTS = (
    *(("setBreakpoints", {"source": {"path": path}, "breakpoints": []}) for path in (CSHARP, C)),
    *((f"set{kind}Breakpoints", {"breakpoints": []}) for kind in ("Function", "Instruction", "Data")),
    ("setExceptionBreakpoints", {"filters": []}),
)


class Monkey:
    """Makes up requests, mostly from what the adapter has said lately. None changes the program's data."""

    def __init__(self, session, seed, *, is_managed):
        self.session, self.client = session, session.client
        self.is_managed = is_managed
        self.random = random.Random(seed)
        self.known = defaultdict(lambda: deque(maxlen=40))
        self.stopped_thread = None
        self.pending = []
        self.outcomes = Counter()
        self.client.observers.append(self._observe)

    def _observe(self, message):
        if message.get("event") == "stopped":
            self.stopped_thread = message["body"]["threadId"]
            self.outcomes["stops"] += 1
        elif message["type"] == "response":
            self.outcomes["answered" if message["success"] else "refused"] += 1
            if message["success"] and message["command"] in MOVES:
                self.stopped_thread = None
            self._learn(message.get("body"))

    def _learn(self, value, key=None):
        if isinstance(value, list):
            for each in reversed(value):
                self._learn(each, key)
        elif isinstance(value, dict):
            for name, each in value.items():
                self._learn(each, key if name == "id" else name)
        elif value and key in HANDLES:
            self.known[HANDLES[key]].append(value)

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, make):
        return [make() for _ in range(self.pick(0, 0, 1, 1, 2, 3))]

    def handle(self, kind, wrong=(0, -1, 7, 99999, 2**40)):
        """Usually a recent one, sometimes a stale one, and sometimes one that never was."""
        known = self.known[kind]
        if not known or self.random.random() < 0.08:
            return self.pick(*wrong)
        return known[-1 - int(self.random.expovariate(0.3)) % len(known)]

    def thread(self):
        return {"threadId": self.pick(self.stopped_thread or 1, self.handle("thread"))}

    def frame(self):
        return {"frameId": self.handle("frame")}

    def address(self, kind):
        return self.handle(kind, wrong=("0x0", "0x10", "frame:1", "object:99999", "nowhere"))

    def line(self, path=CSHARP):
        return {"line": self.random.randint(1, len(path.read_bytes().splitlines()) + 2)}

    def step(self):
        return self.thread() | {"granularity": self.pick("line", "line", "statement", "instruction")}

    def breakpoints(self, make):
        return {"breakpoints": self.some(lambda: make() | self.pick(*CONDITIONS))}

    def source_breakpoints(self):
        path = self.pick(CSHARP, CSHARP, CSHARP, CSHARP if self.is_managed else C)
        return {"source": {"path": path}} | self.breakpoints(
            lambda: self.line(path) | self.pick({}, {}, {}, {"logMessage": "{n} {box}"})
        )

    def menu(self):
        """Each request's weight, and how to make its arguments."""
        pick, handle, frame, thread = self.pick, self.handle, self.frame, self.thread
        source = {"source": {"path": CSHARP}}
        return {
            "continue": (3, thread),
            "next": (3, self.step),
            "stepIn": (3, lambda: self.step() | pick({}, {}, {}, {"targetId": handle("target")})),
            "stepOut": (2, self.step),
            "pause": (3, thread),
            "threads": (4, dict),
            "stackTrace": (14, lambda: thread() | pick({}, {}, {"levels": 1}, {"startFrame": 2})),
            "scopes": (10, frame),
            "variables": (12, lambda: {"variablesReference": handle("variables")} | pick({}, {"count": 2})),
            "evaluate": (
                10,
                lambda: (
                    {"expression": pick(*EXPRESSIONS), "context": pick("watch", "hover", "repl")}
                    | pick({}, frame())
                ),
            ),
            "completions": (1, lambda: frame() | {"text": "box.", "column": pick(1, 5, 99)}),
            "exceptionInfo": (1, thread),
            "stepInTargets": (2, frame),
            "gotoTargets": (1, lambda: source | self.line()),
            "goto": (1, lambda: thread() | {"targetId": -1}),
            "setVariable": (
                1,
                lambda: {"variablesReference": handle("variables"), "name": "?", "value": "1"},
            ),
            "setExpression": (1, lambda: frame() | {"expression": pick("missing", "1"), "value": "1"}),
            "setBreakpoints": (4, self.source_breakpoints),
            "setFunctionBreakpoints": (1, lambda: self.breakpoints(lambda: {"name": pick(*FUNCTIONS)})),
            "setExceptionBreakpoints": (
                1,
                lambda: {"filters": self.some(lambda: pick("always", "uncaught", "user-unhandled", "no"))},
            ),
            "setInstructionBreakpoints": (
                1,
                lambda: self.breakpoints(lambda: {"instructionReference": self.address("code")}),
            ),
            "dataBreakpointInfo": (1, lambda: frame() | {"name": pick("Tally.rounds", "box.Count", "n")}),
            "setDataBreakpoints": (1, lambda: self.breakpoints(lambda: {"dataId": handle("data", ["no"])})),
            "breakpointLocations": (1, lambda: source | self.line()),
            "disassemble": (
                2,
                lambda: {
                    "memoryReference": self.address("code"),
                    "instructionOffset": pick(0, -5),
                    "instructionCount": pick(0, 10),
                },
            ),
            "readMemory": (2, lambda: {"memoryReference": self.address("memory"), "count": pick(0, 8, 5000)}),
            "modules": (1, dict),
            "loadedSources": (1, dict),
            "source": (1, lambda: {"sourceReference": handle("source")}),
            "cancel": (3, lambda: {"requestId": pick(1, 99999, *self.pending * 2)}),
            "configurationDone": (0.3, dict),
            "attach": (0.3, dict),
            "noSuchRequest": (0.3, dict),
        }

    def play(self, count):
        without = MACHINE_LEVEL if self.is_managed else ()
        menu = {command: entry for command, entry in self.menu().items() if command not in without}
        weights = [weight for weight, _ in menu.values()]
        flood = 0
        for command in self.random.choices(list(menu), weights, k=count):
            arguments = menu[command][1]()
            if arguments and self.random.random() < 0.03:
                arguments[self.pick(*arguments)] = self.pick([[]], {"path": 1}, 0.5)
            self.pending.append(self.client.send(command, arguments))
            flood = flood - 1 if flood else self.pick(*[0] * 12, 1, 3, 25)
            if not flood:
                self.collect()
                if self.random.random() < 0.5:
                    with contextlib.suppress(Timeout):
                        self.client.wait_until(lambda: self.stopped_thread, "a stop", timeout=0.01)
                assert not self.session.ended, self.session.output_of("stderr") + self.session.output
        self.collect()

    def collect(self):
        while self.pending:
            with contextlib.suppress(RequestFailed):
                self.client.response(self.pending.pop(0))

    def let_finish(self):
        """Steps that were under way, and hits that had happened, may still stop the program."""
        for command, arguments in NO_BREAKPOINTS:
            self.client.request(command, arguments)
        while not self.session.ended:
            stops = self.outcomes["stops"]
            with contextlib.suppress(RequestFailed):
                self.client.request("continue", {"threadId": 1})
            self.client.wait_until(
                lambda seen=stops: self.session.ended or self.outcomes["stops"] > seen, "a stop or the end"
            )


def launch(debug, flag, **options):
    native_debugger("gdb")
    session = debug.adapter("Tally.cs")
    session.initialize(
        supportsMemoryReferences=True, supportsProgressReporting=True, supportsInvalidatedEvent=True
    )
    env = {"LD_LIBRARY_PATH": str(toolchain.compile_c("tally.c").parent)}
    return session.launch(**debug.options(program=debug.build("Tally.cs"), args=[flag], env=env, **options))


def disturb(debug, flag, **options):
    session = launch(debug, flag, **options)
    engine = options.get("engine", debug.engine)
    monkey = Monkey(session, f"{SEED} {engine} {debug.debugger}", is_managed=engine == "soft")
    session.run_to("loop")
    monkey.play(REQUESTS)
    assert monkey.outcomes["answered"] > REQUESTS / 10
    flag.touch()
    monkey.let_finish()
    assert (session.exit_code, session.output) == UNDISTURBED


@each_engine
@pytest.mark.timeout(120 + REQUESTS // 10)
def test_any_order(debug, tmp_path):
    disturb(debug, tmp_path / "done")


@once
@pytest.mark.timeout(120 + REQUESTS // 10)
def test_any_order_in_a_mixed_session(debug, tmp_path):
    disturb(debug, tmp_path / "done", engine="mixed")


@only(engine="native", format="mdb", runtime="6.8")
def test_a_breakpoint_at_the_address_of_a_throw_leaves_the_code_whole(debug, tmp_path):
    session = launch(debug, tmp_path / "done")
    session.set_exception_filters("always")
    address = session.resume().frames[0].raw["instructionPointerReference"]
    session.set_exception_filters()
    session.client.request("setInstructionBreakpoints", {"breakpoints": [{"instructionReference": address}]})
    assert session.resume().reason == "instruction breakpoint"
    session.client.request("setInstructionBreakpoints", {"breakpoints": []})
    (tmp_path / "done").touch()
    list(session.stops())
    assert (session.exit_code, session.output) == UNDISTURBED


@only(engine="native", format="mdb", runtime="6.8")
def test_an_instruction_step_from_a_throw_ends_in_the_handler(debug, tmp_path):
    session = launch(debug, tmp_path / "done")
    session.set_exception_filters("always")
    thrower = session.resume().thread_id
    session.set_exception_filters()
    stop = session.next(granularity="instruction")
    assert (stop.reason, stop.thread_id, stop.top.name) == ("step", thrower, "Tally.Risky(int n)")
    (tmp_path / "done").touch()
    list(session.stops())
    assert (session.exit_code, session.output) == UNDISTURBED


@once
def test_breakpoints_at_return_addresses_leave_the_agent_room_for_its_own(debug, tmp_path):
    session = launch(debug, tmp_path / "done", engine="mixed", justMyCode=False)
    session.set_function_breakpoints("Tally.Work")
    frames = session.resume().frames
    session.set_function_breakpoints()
    addresses = filter(None, (frame.raw.get("instructionPointerReference") for frame in frames[1:]))
    places = [{"instructionReference": address} for address in addresses]
    session.client.request("setInstructionBreakpoints", {"breakpoints": places})
    session.next()
    session.client.request("setInstructionBreakpoints", {"breakpoints": []})
    (tmp_path / "done").touch()
    list(session.stops())
    assert (session.exit_code, session.output) == UNDISTURBED
