"""The relay between a client and its server. The test is both."""

import contextlib
import select
import socket

import pytest

from bisector.measure.servers import counter

REQUEST, ANSWER = b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"
FOR_EVER = 1000


@pytest.fixture
def two_clients(monkeypatch):
    """Returns the server's listener, its end of the first connection, and that client. Both have sent a request."""
    with contextlib.ExitStack() as stack:

        def connect(pause=FOR_EVER, long_poll=FOR_EVER, in_turns=True):
            monkeypatch.setattr(counter, "PAUSE", pause)
            monkeypatch.setattr(counter, "LONG_POLL", long_poll)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.settimeout(30)
            port, _ = stack.enter_context(counter.counting(listener.getsockname()[1], in_turns))
            first = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            first.sendall(REQUEST)
            served = stack.enter_context(listener.accept()[0])
            assert served.recv(100) == REQUEST
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(REQUEST)
            return listener, served, first

        yield connect


def next_request(listener):
    with listener.accept()[0] as connection:
        return connection.recv(100)


def test_a_busy_connection_has_the_server_to_itself_until_it_closes(two_clients):
    listener, served, client = two_clients()
    for _ in range(3):
        served.sendall(ANSWER)
        assert client.recv(100) == ANSWER
        client.sendall(REQUEST)
        assert served.recv(100) == REQUEST
    assert select.select([listener], [], [], 0)[0] == []
    client.close()
    served.close()
    assert next_request(listener) == REQUEST


def test_the_last_request_of_a_client_that_has_gone_is_still_answered_in_its_turn(two_clients):
    listener, served, client = two_clients()
    client.close()
    assert select.select([listener, served], [], [], 0.05)[0] == []


def test_an_idle_connection_loses_its_turn(two_clients):
    listener, served, _ = two_clients(pause=0.01)
    served.sendall(ANSWER)
    assert next_request(listener) == REQUEST


@pytest.mark.parametrize("how", [{"long_poll": 0.01}, {"in_turns": False}])
def test_a_request_that_gets_no_answer_does_not_hold_up_the_others(two_clients, how):
    listener, _, _ = two_clients(**how)
    assert next_request(listener) == REQUEST
