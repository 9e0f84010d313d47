"""The far end of a client's socket, for playing adapters that behave unlike ours."""

import json
import socket

import pytest

from mono_dap.dap.framing import frame
from mono_dap.harness import Client


class Peer:
    """Says what a test tells it to, and never reads."""

    def __init__(self, client, connection):
        self.client = client
        self.connection = connection

    def say(self, **message):
        self.connection.sendall(frame(json.dumps(message).encode()))

    def answer(self, seq, **body):
        self.say(type="response", request_seq=seq, success=True, body=body)

    def event(self, name, **body):
        self.say(type="event", event=name, body=body)

    def script(self, *steps):
        """Takes one step, a function of the request's number, for each request as it is sent."""
        steps, send = iter(steps), self.client.send

        def send_and_reply(*request):
            seq = send(*request)
            next(steps)(seq)
            return seq

        self.client.send = send_and_reply

    @property
    def heard(self):
        return [message for sent, message in self.client.transcript if sent]


@pytest.fixture
def peer():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client.connect(listener.getsockname()[1], timeout=5)
        connection, _ = listener.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with client, connection:
        yield Peer(client, connection)
