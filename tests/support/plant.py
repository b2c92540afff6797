"""What a plant would write and send, and the account that it would keep."""

import sqlite3
import uuid
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime

from sinterwatch.simulator.converter import simulate_heats
from tests.support.broker import wait_until

STATE, RESULTS, REJECTED, EVENTS, STATUS = (
    f"sinterwatch/{topic}"
    for topic in ("sinter/strand1/state", "bof/results", "bof/rejected", "events", "status")
)
HEATS, OUTCOMES, COMMANDS = (f"sinterwatch/{t}" for t in ("bof/heats", "bof/outcomes", "commands"))


def camera_section(bundle=None, states="normal", speed=60, name="strand1"):
    source = f"sim://?speed={speed}&fps=4&size=320x240&period=20&states={states}"
    return f'[cameras.{name}]\nsource = "{source}"\n' + (f'model = "{bundle}"\n' if bundle else "")


def bof_section(bundle):
    return f'[bof]\nmodel = "{bundle}"\nallow_simulated = true\n'


def heat_records(count, seed=7):
    return [
        {name: value for name, value in heat.items() if name != "end_temp"}
        for heat in simulate_heats(count, seed)
    ]


def command(action, alarm, **fields):
    identity = {"id": uuid.uuid4().hex, "time": datetime.now(UTC).isoformat(), "user": "shift-a"}
    return (
        identity
        | {"action": action, "alarm": alarm["alarm"]}
        | ({"occurrence": alarm["occurrence"]} | fields)
    )


def query(daemon, sql):
    with closing(sqlite3.connect(daemon.state_dir / "journal.sqlite3")) as database:
        return database.execute(sql).fetchall()


def wait_for_results(listener, records, timeout=180):
    def unanswered():
        answered = {result["heat_id"] for result in listener.bodies(RESULTS)}
        return {record["heat_id"] for record in records} - answered

    wait_until(lambda: not unanswered(), timeout, lambda: f"{len(unanswered())} heats unanswered")


def assert_each_told_once(listener, daemon, records):
    """Call it once the daemon has stopped with its outbox empty."""
    ids = defaultdict(set)
    for result in listener.bodies(RESULTS):
        ids[result["heat_id"]].add(result["id"])
    assert {heat: len(told) for heat, told in ids.items()} == {r["heat_id"]: 1 for r in records}

    events = list({event["id"]: event for event in listener.bodies(EVENTS)}.values())
    journalled = [id for (id,) in query(daemon, "SELECT id FROM events ORDER BY seq")]
    assert [event["id"] for event in events] == journalled
    assert not list(broken_chains(events))
    assert query(daemon, "PRAGMA integrity_check") == [("ok",)]
    return events


def broken_chains(events):
    """A transition that was lost, or sent under two ids, breaks its alarm's chain of states."""
    last = {}
    for event in events:
        state, occurrence = last.get(event["alarm"], ("normal", 0))
        steps = {"raised": [1], "unsuppressed": [0, 1]}.get(event["event"], [0])
        if event["previous"] != state or event["occurrence"] - occurrence not in steps:
            yield f"lost or doubled: {state}, occurrence {occurrence}, was followed by {event}"
        last[event["alarm"]] = (event["state"], event["occurrence"])
