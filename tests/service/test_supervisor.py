import threading

import pytest

from sinterwatch.errors import InputError
from sinterwatch.service import supervisor
from sinterwatch.service.supervisor import Supervisor, WorkerError
from tests.support.broker import wait_until


def test_a_worker_that_fails_is_counted_and_goes_on():
    failures, recovered = [], threading.Event()

    def step():
        if not failures:
            raise RuntimeError("once")
        recovered.set()
        threading.Event().wait(0.01)

    workers = Supervisor(failures.append)
    workers.start("camera", step)
    assert recovered.wait(30)
    workers.check()
    workers.stop("camera")
    assert failures == ["camera"]


def test_a_worker_that_may_not_restart_ends_the_process():
    failures = []
    workers = Supervisor(failures.append)
    workers.start("dispatcher", lambda: 1 / 0, restart=False)
    with pytest.raises(WorkerError, match="dispatcher has failed"):
        wait_until(workers.check)


def test_a_stuck_worker_first_shows_and_then_ends_the_process():
    workers, release = Supervisor(print), threading.Event()
    workers.start("camera", release.wait)
    for _ in range(supervisor.CHECKS_UNTIL_STUCK):
        workers.check()
    assert workers.alive() == {"camera": False}
    with pytest.raises(WorkerError, match="camera is stuck"):
        workers.check()
    workers.stop("camera", wake=release.set)


def test_an_input_error_ends_the_process_only_from_a_worker_that_may_refuse():
    failures = []
    workers = Supervisor(failures.append)

    def step():
        raise InputError("a bad file, or a prefix that is held")

    workers.start("camera", step)
    wait_until(lambda: failures)
    workers.stop("camera")
    workers.check()
    workers.start("mqtt", step, may_refuse=True)
    with pytest.raises(InputError):
        wait_until(workers.check)
