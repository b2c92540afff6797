"""Telling systemd how the daemon is (sd_notify)."""

import logging
import os
import socket
import time

from sinterwatch.overview import Overview

log = logging.getLogger(__name__)


class Systemd:
    def __init__(self) -> None:
        self.problems: dict[str, str | None] = {}  # each with its cause, or None once it is over
        # Taken out of the environment, so that no child can speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address

    def ready(self, overview: Overview) -> None:
        self._send("READY=1", self._status(overview))

    def alive(self, overview: Overview) -> None:
        """A camera or broker that is down leaves its worker alive, so the watchdog is still fed."""
        watchdog = ["WATCHDOG=1"] if all(overview.workers.values()) else []
        self._send(*watchdog, self._status(overview))

    def reloading(self) -> None:
        self._send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _status(self, overview: Overview) -> str:
        parts = [f"{name} {camera.verdict.state}" for name, camera in overview.cameras.items()]
        parts.append(f"active alarms: {sum(alarm.active for alarm in overview.alarms)}")
        parts.append("broker connected" if overview.broker_connected else "broker unreachable")
        parts += [f"{problem}: {cause}" for problem, cause in self.problems.items() if cause]
        if overview.delivery_problem:
            parts.append(f"not delivering: {overview.delivery_problem}")
        # A line break in a class name would begin an assignment of its own.
        return "STATUS=" + " ".join("; ".join(parts).split())

    def _send(self, *assignments: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
                channel.sendto("\n".join(assignments).encode(errors="replace"), self._address)
        except OSError as error:
            log.warning("systemd cannot be notified", extra={"cause": str(error)})
