"""The `dap_session` fixture for pytest.

pytest loads this module into every run in an environment that has mono-dap. So it lives outside the
harness, imports that only for a test that asks for it, and uses nothing that an old pytest lacks.
"""

from __future__ import annotations

import shlex
from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mono_dap.harness import Session

_REPORTED_MESSAGES = 200

_open_sessions: dict[str, Session] = {}
"""By the id of the test that has it."""


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "the command that starts the debug adapter of the dap_session fixture (default: mono-dap)"
    parser.getgroup("mono-dap").addoption("--mono-dap-adapter", metavar="COMMAND", help=purpose)
    parser.addini("mono_dap_adapter", purpose)


@pytest.fixture
def dap_adapter(pytestconfig: pytest.Config) -> Sequence[str]:
    """The command that starts the debug adapter. Override or parametrize it to choose one in code."""
    from mono_dap.harness import MONO_DAP

    command = pytestconfig.getoption("mono_dap_adapter") or pytestconfig.getini("mono_dap_adapter")
    return shlex.split(command) or MONO_DAP


@pytest.fixture
def dap_session(request: pytest.FixtureRequest, dap_adapter: Sequence[str]) -> Iterator[Session]:
    """A Session with an adapter of its own. If the test fails, its report shows the DAP messages."""
    from mono_dap.harness import Session

    with Session.spawn(dap_adapter) as session:
        _open_sessions[request.node.nodeid] = session
        yield session
        del _open_sessions[request.node.nodeid]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any]:
    outcome = yield
    if (session := _open_sessions.get(item.nodeid)) and (report := outcome.get_result()).failed:
        total = len(session.client.transcript)
        part = f" (the last {_REPORTED_MESSAGES} of {total} messages)" if total > _REPORTED_MESSAGES else ""
        report.sections.append((f"DAP transcript{part}", session.client.tail(_REPORTED_MESSAGES)))
