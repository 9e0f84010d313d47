"""The low layer, against adapters that are slow, odd or broken."""

import signal
import socket
import sys

import pytest

from mono_dap.dap.framing import frame
from mono_dap.harness import AdapterGone, Client, RequestFailed, Timeout


def test_responses_may_come_in_any_order_and_twice(peer):
    first, second = peer.client.send("first"), peer.client.send("second")
    peer.answer(second, n=2)
    peer.answer(second, n=3)
    peer.answer(first, n=1)
    assert (peer.client.response(first), peer.client.response(second)) == ({"n": 1}, {"n": 2})


def test_events_are_given_out_once_and_oldest_first(peer):
    seen = []
    peer.client.observers.append(seen.append)
    for number, name in enumerate("abca"):
        peer.event(name, n=number)
    assert [peer.client.wait_event(*names)["body"]["n"] for names in ("c", "ba", "ab", "ab")] == [2, 0, 1, 3]
    assert [each["event"] for each in seen] == list("abca")


def test_a_refusal_carries_its_reason_and_the_transcript(peer):
    seq = peer.client.send("launch", {"program": "A.exe"})
    error = {"id": 1, "format": "No {file} here.", "variables": {"file": "A.exe"}}
    peer.say(type="response", request_seq=seq, success=False, message="code", body={"error": error})
    with pytest.raises(RequestFailed, match=r'-> .*"command":"launch"') as failure:
        peer.client.response(seq)
    assert failure.value.message == "No A.exe here."


def test_a_timeout_names_what_was_awaited_and_a_late_answer_still_counts(peer):
    seq = peer.client.send("threads")
    with pytest.raises(Timeout, match="the response to threads"):
        peer.client.response(seq, timeout=0.01)
    peer.answer(seq, threads=[])
    assert peer.client.response(seq) == {"threads": []}


def test_the_adapters_own_requests_are_answered(peer):
    peer.client.handlers["runInTerminal"] = lambda arguments: {"processId": len(arguments["args"])}
    peer.say(type="request", seq=7, command="runInTerminal", arguments={"args": ["a", "b"]})
    peer.say(type="request", seq=8, command="startDebugging")
    peer.event("done")
    peer.client.wait_event("done")
    answers = [(each["request_seq"], each["success"], each.get("body")) for each in peer.heard]
    assert answers == [(7, True, {"processId": 2}), (8, False, None)]


@pytest.mark.parametrize("noise", [b"Hello\r\n\r\n", frame(b"{oops"), frame(b"[]"), frame(b'{"a": "\xff"}')])
def test_noise_is_reported(peer, noise):
    peer.connection.sendall(noise)
    with pytest.raises(AdapterGone, match="not DAP"):
        peer.client.wait_event("stopped")


def test_sending_more_than_the_pipes_hold_does_not_deadlock():
    # cat sends our requests back, so the client refuses them, and then hears its own refusals.
    with Client.spawn(["cat"]) as client:
        sent = [client.send("echo", {"text": "x" * 100_000}) for _ in range(10)]
        with pytest.raises(RequestFailed, match="does not support echo"):
            client.response(sent[-1])


def test_an_adapter_that_dies_is_quoted():
    client = Client.spawn([sys.executable, "-c", "raise SystemExit('out of luck')"])
    with client, pytest.raises(AdapterGone, match="exited with status 1: out of luck"):
        client.request("initialize")


def test_an_adapter_that_will_not_leave_is_killed():
    client = Client.spawn(["sleep", "60"])
    client.close(timeout=0.01)
    assert client.transport.process.returncode == -signal.SIGKILL
    with pytest.raises(AdapterGone, match="closed"):
        client.request("threads")


def test_an_adapter_that_is_not_there_is_named(tmp_path):
    with pytest.raises(AdapterGone, match="absent"):
        Client.spawn([tmp_path / "absent"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(AdapterGone, match=f":{deaf.getsockname()[1]}"):
            Client.connect(deaf.getsockname()[1])
