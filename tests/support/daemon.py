"""The real daemon, as a process."""

import os
import subprocess
import sys
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.broker import WAIT_SECONDS, free_port, wait_until

SINTERWATCH = [sys.executable, "-m", "sinterwatch"]


def sinterwatch(*arguments, status=0, env=None):
    """Run a command, and require that exit status."""
    done = subprocess.run(
        [*SINTERWATCH, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Daemon:
    """Its config is `text`. The broker's port and two free ports are set by variables."""

    def __init__(self, folder, text, broker_port, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.config = folder / "sinterwatch.toml"
        self.config.write_text(text)
        self.state_dir = folder / "state"
        self.metrics_port, self.web_port = free_port(), free_port()
        self.web_url = f"http://127.0.0.1:{self.web_port}"
        self.env = {
            "SINTERWATCH_MQTT__PORT": str(broker_port),
            "SINTERWATCH_METRICS__LISTEN": f"127.0.0.1:{self.metrics_port}",
            "SINTERWATCH_WEB__LISTEN": f"127.0.0.1:{self.web_port}",
        } | (env or {})
        self.process = None
        self._log = folder / "daemon.log"

    def start(self, wait=True):
        with self._log.open("w") as log:
            command = [*SINTERWATCH, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self.env)
        if wait:
            self.wait_for_log("daemon ready")
        return self

    @property
    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text, count=1):
        def seen():
            ended = self.process.poll() is not None
            found = self.log.count(text) >= count
            assert found or not ended, self.log
            return found

        wait_until(seen, what=lambda: f"{text!r} in:\n{self.log}")

    def metrics_text(self):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_port}/metrics") as answer:
            return answer.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples with that name and those labels; None where there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.metrics_text())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.terminate()
        return self.process.wait(WAIT_SECONDS)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
