"""Debian's Firefox, headless, over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.broker import WAIT_SECONDS, wait_until

# It resolves no name, so it cannot call home.
QUIET = """
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.captive-portal-service.enabled", false);
"""


class Tab:
    def __init__(self, connection):
        self._connection, self.errors = connection, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._id = self._send("browsingContext.create", type="tab")["context"]

    def open(self, url, viewport):
        self._send("browsingContext.setViewport", context=self._id, viewport=viewport)
        self._send("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def evaluate(self, script):
        """None if it throws, as it may while a page loads."""
        answer = self._send(
            "script.evaluate", expression=script, target={"context": self._id}, awaitPromise=False
        )
        return answer.get("result", {}).get("value")

    def wait_for(self, selector):
        shown = f"document.querySelector({json.dumps(selector)}).checkVisibility()"
        wait_until(lambda: self.evaluate(shown), what=lambda: selector)

    def click(self, selector):
        self.wait_for(selector)
        x, y = self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{ block: "center" }});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        steps = [
            {"type": "pointerMove", "x": round(x["value"]), "y": round(y["value"])},
            *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._send("input.performActions", context=self._id, actions=[mouse])

    def _send(self, method, **params):
        self._connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (answer := json.loads(self._connection.recv(WAIT_SECONDS)))["type"] == "event":
            if answer["params"]["level"] == "error":
                self.errors.append(answer["params"]["text"])
        # A script may be sent just as its page is being replaced.
        assert answer["type"] == "success" or method == "script.evaluate", answer
        return answer.get("result", {})


@contextmanager
def firefox(folder):
    """A tab that must raise no script error."""
    program = shutil.which("firefox-esr")
    assert program, "install Debian's firefox-esr"
    folder.mkdir()
    (folder / "user.js").write_text(QUIET)
    command = [program, "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    announced = folder / "WebDriverBiDiServer.json"
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            address = json.loads(wait_until(lambda: announced.exists() and announced.read_text()))
            with connect(f"ws://127.0.0.1:{address['ws_port']}/session", proxy=None) as connection:
                yield (tab := Tab(connection))
        finally:
            process.terminate()
    assert not tab.errors, tab.errors
