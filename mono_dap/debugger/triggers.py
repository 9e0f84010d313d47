"""What happens when a breakpoint is hit: its condition, its hit count and its log message."""

import operator
import re
from collections.abc import Callable

from mono_dap.debugger.inspector import Inspector
from mono_dap.engine.errors import DebugError, Disconnected
from mono_dap.engine.interface import Frame

_HIT_TESTS: dict[str, Callable[[int, int], bool]] = {
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "%": lambda hits, step: hits % step == 0,
}
_HIT_CONDITION = re.compile(r"\s*([=<>%]=?)?\s*(\d{1,18})\s*")
_MESSAGE_TOKEN = re.compile(r"""\\[{}]|\{\{|\}\}|[{}]|[^{}\\]+|\\""")
_EXPRESSION_TOKEN = re.compile(r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | . """, re.VERBOSE | re.DOTALL)


def parse_hit_condition(text: str) -> Callable[[int], bool]:
    match = _HIT_CONDITION.fullmatch(text)
    test = _HIT_TESTS.get(match[1] or "") if match else None
    if match is None or test is None or (match[1] == "%" and not int(match[2])):
        raise DebugError(f"{text!r} is not a hit count: write 7, >=7, <7 or %7.")
    number = int(match[2])
    return lambda hits: test(hits, number)


def parse_log_message(message: str) -> list[str]:
    """Text and expressions in turn, starting and ending with text. `{{` and `\\{` are a plain brace."""
    parts, position = [""], 0
    while match := _MESSAGE_TOKEN.match(message, position):
        position = match.end()
        if match[0] != "{":
            parts[-1] += match[0][-1] if match[0][-1] in "{}" else match[0]
            continue
        depth = 1
        for token in _EXPRESSION_TOKEN.finditer(message, position):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                parts += [message[position : token.start()], ""]
                position = token.end()
                break
        else:
            raise DebugError(
                "The log message has a { that is never closed: close it, or write {{ for a brace."
            )
    return parts


class Trigger:
    def __init__(self, condition: str | None, hit_condition: str | None, log_message: str | None) -> None:
        self._condition = (condition or "").strip()
        self._is_due = parse_hit_condition(hit_condition) if hit_condition and hit_condition.strip() else None
        self._message = parse_log_message(log_message) if log_message else None
        self.hits = 0

    @property
    def needs_frame(self) -> bool:
        return bool(self._condition) or len(self._message or ()) > 1

    async def fire(self, inspector: Inspector, frame: Frame | None, log: Callable[[str], None]) -> bool:
        """Whether to stop. Only hits whose condition holds are counted. Raises if the condition fails."""
        if self._condition and frame:
            try:
                if not await inspector.is_true(frame, self._condition):
                    return False
            except Disconnected:
                raise
            except DebugError as error:
                raise DebugError(f"The breakpoint's condition `{self._condition}` failed: {error}") from None
        self.hits += 1
        if self._is_due and not self._is_due(self.hits):
            return False
        if self._message is None:
            return True
        parts = list(self._message)
        for index in range(1, len(parts), 2) if frame else ():
            try:
                assert frame is not None
                parts[index] = await inspector.text_of(frame, parts[index])
            except DebugError as error:
                parts[index] = f"<{error}>"
        log("".join(parts) + "\n")
        return False
