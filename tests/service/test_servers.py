"""The page and the metrics of the real daemon: busy addresses, and what a reload changes."""

import signal
import socket

import httpx

from sinterwatch.passwords import hash_password, hash_token
from sinterwatch.settings import Address
from tests.support.broker import free_port
from tests.support.plant import EVENTS

LOGIN = f'web.logins.shift-a = "{hash_password("a password")}"\n'


def test_busy_addresses_then_a_new_token_and_a_change_that_waits(broker, start_daemon):
    def status(token):
        url = f"http://127.0.0.1:{page.port}/api/overview"
        return httpx.get(url, params={"token": token}, trust_env=False).status_code

    def reload(text, count):
        daemon.config.write_text(LOGIN + text)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("reloaded", count=count)

    listener = broker.subscriber()
    page, metrics = (Address("127.0.0.1", free_port()) for _ in range(2))
    env = {"SINTERWATCH_WEB__LISTEN": str(page), "SINTERWATCH_METRICS__LISTEN": str(metrics)}
    with socket.create_server(page), socket.create_server(metrics):
        daemon = start_daemon(f'{LOGIN}web.token = "{hash_token("old")}"', env=env)
        (alarm,) = listener.wait_for(EVENTS, alarm="daemon/listen", event="raised")
        assert str(page) in alarm["message"] and str(metrics) in alarm["message"]
    listener.wait_for(EVENTS, alarm="daemon/listen", event="cleared")
    daemon.metrics_port = metrics.port
    assert daemon.metric("sinterwatch_alarm_active", condition="restart") == 0
    assert status("old") == 200

    waiting = 'web.time_zone = "UTC"\njournal.keep_days = 9\n'
    reload(f'{waiting}web.token = "{hash_token("new")}"', 1)
    assert (status("old"), status("new")) == (401, 200)
    (alarm,) = listener.wait_for(EVENTS, alarm="daemon/restart", event="raised")
    assert set(alarm["message"].split(": ")[1].split(", ")) == {
        "web.time_zone",
        "journal.keep_days",
    }
    reload(waiting, 2)
    assert status("new") == 401
    assert daemon.metric("sinterwatch_alarm_active", condition="restart") == 1
    reload("", 3)
    listener.wait_for(EVENTS, alarm="daemon/restart", event="cleared")
    assert daemon.stop() == 0
