"""Start and stop one capture process."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from sinterwatch.capture.channel import Channel, ProgressReport, SourceLost

STALL_SECONDS = 5.0  # in the middle of a message
EXIT_SECONDS = 1.0  # to release a camera


class CaptureProcess:
    """Make it in a thread that outlives it: the kernel kills it when that thread ends.

    Its settings go over the socket, so that no password shows in the process list.
    """

    def __init__(self, camera: str) -> None:
        # The process inherits this mask. So from its first instant it ignores a signal that
        # is sent to the daemon's whole group, and the daemon can stop it in order.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        ours.settimeout(STALL_SECONDS)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sinterwatch.capture.child", camera],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )

    def send(self, message: object) -> None:
        with suppress(OSError):  # if it has gone, `receive` says so
            self._channel.send(message)

    def receive(self, timeout: float) -> ProgressReport | SourceLost | None:
        """Raises EOFError or OSError if the process has gone, or stalls within a message."""
        poll = select.poll()
        poll.register(self._channel.socket, select.POLLIN)
        return self._channel.receive() if poll.poll(1000 * timeout) else None

    def request_stop(self) -> None:
        """Ask it to exit. Any thread may, and `receive` returns at once."""
        with suppress(OSError):
            self._channel.socket.shutdown(socket.SHUT_RDWR)

    def stop(self) -> str:
        """End it for certain, and say how it ended."""
        self.request_stop()
        try:
            status = self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # a dead file server can hold it even now
                self._process.wait(EXIT_SECONDS)
            return "stopped responding"
        finally:
            self._channel.socket.close()
        if status < 0:
            return f"ended on signal {-status} ({signal.strsignal(-status)})"
        return f"ended with status {status}"
