"""Which exceptions the user stops at, judged by finding the handler that is going to catch each."""

from collections.abc import Mapping, Sequence
from typing import Literal

from mono_dap.debugger import machines
from mono_dap.debugger.generated import is_async
from mono_dap.debugger.statements import final_handler
from mono_dap.debugger.user_code import UserCode
from mono_dap.debugger.watches import managed
from mono_dap.engine.events import ExceptionThrown
from mono_dap.engine.interface import Engine, ManagedFrame, Throws
from mono_dap.engine.types import Type
from mono_dap.symbols import ClauseKind, ExceptionClause
lazy from mono_dap.symbols import il

Filter = Literal["always", "uncaught", "user-unhandled"]

# The runtime itself catches what escapes from a static constructor or an asynchronous delegate.
_RUNTIME_CATCHERS = (".cctor", "System.Runtime.Remoting.Messaging.AsyncResult.Invoke")


class TypeCondition:
    """Names such as `A, B` or `!A`. Each is a type, with or without its namespace, and its subtypes."""

    def __init__(self, text: str | None) -> None:
        names = (text or "").replace("! ", "!").replace(",", " ").split()
        self._excluded = [name[1:] for name in names if name.startswith("!")]
        self._included = [name for name in names if not name.startswith("!")]

    def admits(self, thrown: Type) -> bool:
        lineage = ["." + each.name.partition("`")[0].replace("+", ".") for each in thrown.lineage()]

        def any_matches(names: list[str]) -> bool:
            return any(each.endswith("." + name.replace("+", ".")) for name in names for each in lineage)

        return not any_matches(self._excluded) and (not self._included or any_matches(self._included))


class ExceptionFilters:
    def __init__(self, conditions: Mapping[Filter, Sequence[str | None]]) -> None:
        self._conditions = {name: list(map(TypeCondition, texts)) for name, texts in conditions.items()}

    @property
    def throws(self) -> Throws:
        if self._conditions.keys() - {"uncaught"}:
            return Throws.ALL
        return Throws.ESCAPING if self._conditions else Throws.NONE

    async def judge(self, engine: Engine, user_code: UserCode, throw: ExceptionThrown) -> Filter | None:
        """The gravest of the user's filters that the exception falls under."""
        thrown = throw.exception.type
        wanted = {name for name, each in self._conditions.items() if any(one.admits(thrown) for one in each)}
        # An overflowed stack is too deep to read, so the runtime is left to report it.
        if not wanted or thrown.name == "System.StackOverflowException":
            return None
        frames = managed(await engine.frames(throw.thread))
        corlib = engine.types.corlib
        handlers = (
            index
            for index, frame in enumerate(frames)
            if _runtime_catches(frame)
            or _handler(frame, thrown, filters_pass=not throw.escapes or frame.method.module is corlib)
        )
        catcher = next(handlers, None)
        if catcher is None and thrown.name != "System.Threading.ThreadAbortException":
            for name in ("uncaught", "user-unhandled", "always"):
                if name in wanted:
                    return name
        if not any(map(user_code.owns, frames[: None if catcher is None else catcher + 1])):
            return "always" if "always" in wanted and not user_code.just_my_code else None
        # An awaited task throws its exception again, which has had its stop where it began.
        is_news = not any(frame.method.owner.name.endswith(".ExceptionDispatchInfo") for frame in frames[:1])
        if (
            "user-unhandled" in wanted
            and is_news
            and not await _user_handles(engine, user_code, frames, catcher, thrown)
        ):
            return "user-unhandled"
        return "always" if "always" in wanted else None


def _runtime_catches(frame: ManagedFrame) -> bool:
    name = frame.method.definition.name
    return name in _RUNTIME_CATCHERS or f"{frame.method.owner.name}.{name}" in _RUNTIME_CATCHERS


def _handler(frame: ManagedFrame, thrown: Type, *, filters_pass: bool = True) -> ExceptionClause | None:
    """The frame's clause that takes an exception. We cannot run a `when` filter, only check its type."""
    body = frame.method.definition.body
    kinds = (ClauseKind.CATCH, ClauseKind.FILTER) if filters_pass else (ClauseKind.CATCH,)
    for clause in body.clauses if body else ():
        if clause.kind in kinds and clause.try_start <= frame.il_offset < clause.try_end:
            caught = clause.catch_type
            if clause.filter_offset is not None:
                first = next(
                    i for i in il.instructions(frame.method.definition) if i.offset >= clause.filter_offset
                )
                if first.name != "isinst":
                    return clause
                caught = frame.method.definition.assembly.signatures.in_row(
                    il.table_of(first.token), first.token & 0xFFFFFF
                )
            if caught is None or frame.method.resolve(caught) in thrown.lineage():
                return clause
    return None


async def _user_handles(
    engine: Engine, user_code: UserCode, frames: Sequence[ManagedFrame], catcher: int | None, thrown: Type
) -> bool:
    """An async method's own handler only passes the exception on, so the search goes on in its awaiters."""
    while catcher is not None:
        frame = frames[catcher]
        clause = _handler(frame, thrown)
        if not (
            clause
            and is_async(frame.method.definition)
            and clause.handler_start in final_handler(frame.method)
        ):
            return clause is not None and user_code.owns(frame)
        if machines.is_first_run(frames, catcher):
            frames = frames[catcher + 1 :]
        else:
            frames = (await machines.awaiters_of(engine, frame))[:1]
        catcher = next((index for index, each in enumerate(frames) if _handler(each, thrown)), None)
    return False
