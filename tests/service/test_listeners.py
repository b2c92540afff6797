import socket
import threading

import pytest

from sinterwatch.service import listeners as module
from sinterwatch.service.listeners import Listeners
from sinterwatch.settings import Address
from tests.support.broker import wait_until


@pytest.fixture
def problems():
    return []


@pytest.fixture
def listeners(monkeypatch, problems):
    monkeypatch.setattr(module, "RETRY_SECONDS", 0)
    return Listeners(problems.append)


def wait_for_start(listeners, problems):
    wait_until(lambda: listeners.retry() or problems[-1] is None)


@pytest.mark.parametrize("retry", [True, False])
def test_a_busy_address_is_taken_once_it_is_free_unless_it_is_only_a_default(
    listeners, problems, retry
):
    started = []

    def start(address):
        socket.create_server(address).close()
        started.append(address)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = Address(*taken.getsockname())
        listeners.add("web", address, start, retry=retry)
        listeners.retry()
        assert (f"web.listen = {address}" in (problems[-1] or "")) == retry
    wait_for_start(listeners, problems)
    listeners.retry()
    assert started == [address] * retry


def test_a_name_server_that_hangs_and_then_fails_holds_up_nothing(listeners, problems, monkeypatch):
    monkeypatch.setattr(module, "FIRST_LOOKUP_SECONDS", 0)
    real, answer, started = socket.getaddrinfo, threading.Event(), []

    def hang_and_fail(*_, **__):
        answer.wait()
        monkeypatch.setattr(socket, "getaddrinfo", real)
        raise socket.gaierror(socket.EAI_AGAIN, "no answer")

    monkeypatch.setattr(socket, "getaddrinfo", hang_and_fail)
    listeners.add("web", Address("localhost", 8814), started.append, retry=True)
    listeners.retry()
    assert "name server" in problems[-1]
    answer.set()
    wait_for_start(listeners, problems)
    assert started == [Address("127.0.0.1", 8814)]
