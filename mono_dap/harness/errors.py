"""What the harness raises."""


class HarnessError(Exception):
    """`message` is one sentence. The error's text adds the last messages that were exchanged."""

    def __init__(self, message: str, tail: str = "") -> None:
        super().__init__(f"{message}\n\nLast messages:\n{tail}" if tail else message)
        self.message = message


class RequestFailed(HarnessError):
    """The adapter refused a request, and `message` is its reason."""


class Timeout(HarnessError):
    """What was awaited did not come in time."""


class AdapterGone(HarnessError):
    """The adapter cannot be reached, has hung up, or does not speak DAP."""


class ProgramEnded(HarnessError):
    """The program ended while a stop was awaited."""
