"""Start and stop one capture process."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from sinterwatch.capture.channel import Link, Lost, Report

STALL_SECONDS = 5.0  # in the middle of a message
FAREWELL_SECONDS = 1.0  # to hand a camera back


class CaptureProcess:
    """Make it in a thread that outlives it: the kernel kills it when that thread ends.

    Its settings go over the socket, so that no password shows in the process list.
    """

    def __init__(self, camera: str) -> None:
        # The process inherits this mask. So from its first instant it is deaf to a signal that
        # is sent to the daemon's whole group, and the daemon can stop it in order.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        ours, theirs = socket.socketpair()
        self._link = Link(ours)
        ours.settimeout(STALL_SECONDS)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sinterwatch.capture.child", camera],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )

    def tell(self, message: object) -> None:
        with suppress(OSError):  # if it has gone, `hear` says so
            self._link.send(message)

    def hear(self, timeout: float) -> Report | Lost | None:
        """Raises EOFError or OSError if the process has gone, or stalls within a message."""
        poll = select.poll()
        poll.register(self._link.socket, select.POLLIN)
        return self._link.receive() if poll.poll(1000 * timeout) else None

    def dismiss(self) -> None:
        """Ask it to leave. Any thread may, and `hear` returns at once."""
        with suppress(OSError):
            self._link.socket.shutdown(socket.SHUT_RDWR)

    def stop(self) -> str:
        """End it for certain, and say how it ended."""
        self.dismiss()
        try:
            status = self._process.wait(FAREWELL_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # a dead file server can hold it even now
                self._process.wait(FAREWELL_SECONDS)
            return "stopped responding"
        finally:
            self._link.socket.close()
        if status < 0:
            return f"ended on signal {-status} ({signal.strsignal(-status)})"
        return f"ended with status {status}"
