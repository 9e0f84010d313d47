"""Where the next statement of a stopped thread can be set to."""

from mono_dap.debugger.sources import Source, Sources
from mono_dap.engine.errors import DebugError
from mono_dap.engine.interface import ManagedFrame
from mono_dap.symbols import ClauseKind, ExceptionClause, SequencePoint


def jump_targets(
    frame: ManagedFrame, sources: Sources, source: Source, line: int, column: int | None
) -> list[SequencePoint]:
    """The statements at a position that are in the frame's own method."""
    (places,) = sources.resolve(source, frame.method.module, [(line, column)]) or [[]]
    return [place.point for place in places if place.token == frame.method.token]


def check_jump(frame: ManagedFrame, il_offset: int) -> None:
    """A handler works only when the runtime has entered it, and a finally block must not be skipped."""
    body = frame.method.definition.body
    for clause in body.clauses if body else ():
        if _is_inside(clause, frame.il_offset) != _is_inside(clause, il_offset):
            raise DebugError(
                "The next statement cannot be set into or out of a catch block, or a try with a finally."
            )


def _is_inside(clause: ExceptionClause, offset: int) -> tuple[bool, bool]:
    in_handler = (clause.filter_offset or clause.handler_start) <= offset < clause.handler_end
    return in_handler, clause.kind is ClauseKind.FINALLY and clause.try_start <= offset < clause.try_end
