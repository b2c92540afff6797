import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

import pytest

from sinterwatch.messages.inputs import CommandInput, Input
from tests.journal.test_journal import add_verdicts, count
from tests.support.core import Core


@dataclass(frozen=True)
class NoteInput(Input):
    text: str


class NoteStream:
    """A stream that the daemon has never heard of."""

    def __init__(self, setup, context, alarms):
        self.work, self.calls = context.work, []

    def handle(self, item):
        if taken := isinstance(item, NoteInput):
            self.work.journal.set_value("note", item.text)
            self.work.after_commit(item.ack)
        return taken

    def tick(self):
        self.calls.append("tick")

    def apply(self, setup):
        self.calls.append("apply")

    def snapshot(self, overview):
        return replace(overview, instance=self.work.journal.get_value("note"))

    def stop(self):
        self.calls.append("stop")


def test_a_new_stream_needs_only_the_protocol(tmp_path):
    core, on_disk_at_ack = Core(tmp_path, "", NoteStream), []

    def ack():
        with closing(sqlite3.connect(tmp_path / "journal.sqlite3")) as database:
            on_disk_at_ack.extend(database.execute("SELECT value FROM facts WHERE name = 'note'"))

    core.step(NoteInput("first", ack=ack))
    core.dispatcher.stop()
    core.step(NoteInput("after the stop", ack=ack))
    assert on_disk_at_ack == [("first",)]
    assert core.dispatcher.overview({}).instance == "first"
    assert core.streams[0].calls == ["apply", "tick", "tick", "stop"]


def test_an_input_that_no_stream_takes_is_logged_and_does_not_block_its_sender(tmp_path, caplog):
    core, acks = Core(tmp_path, ""), []
    core.step(NoteInput("", ack=lambda: acks.append(1)), CommandInput(b"{}"))
    assert acks == [1] and caplog.text.count("no stream handles this input") == 1
    assert "refused" in core.pending("commands/replies")[0]


class FaultyStream(NoteStream):
    """It runs a note's text."""

    def __init__(self, setup, context, alarms):
        super().__init__(setup, context, alarms)
        self.inbox, self.alarms = context.inbox, alarms

    def handle(self, item):
        if taken := isinstance(item, NoteInput):
            item.text(self)
            self.work.after_commit(item.ack)
        return taken


def fail():
    raise ValueError("a fault in a stream")


def break_the_alarms(system, now):
    system.on_config("half done", now)
    fail()


FAULTS = {
    "handler": lambda stream: fail(),
    "posted task": lambda stream: stream.inbox.post(fail),
    "after the commit": lambda stream: stream.work.after_commit(fail),
    "statement": lambda stream: stream.work.journal.write("INSERT INTO nowhere VALUES (1)"),
    "transaction": lambda stream: stream.work.commit_or_discard(fail),
    "alarm rule": lambda stream: stream.alarms.notify(break_the_alarms),
}


@pytest.mark.parametrize("where", FAULTS)
def test_a_failure_on_one_input_is_told_and_costs_no_other(tmp_path, caplog, where):
    core, acks = Core(tmp_path, "", FaultyStream), []

    def note(name, action=None):
        write = action or (lambda stream: stream.work.journal.add_action(name, "note", ""))
        return NoteInput(write, ack=lambda: acks.append(name))

    core.step(note("before"), note("bad", FAULTS[where]), note("after"))
    core.step()
    assert acks == ["before", "bad", "after"] and count(core.journal, "actions") == 2
    assert [record.message for record in caplog.records if record.exc_info] == ["internal error"]
    assert core.context.metrics._failures.labels("dispatcher")._value.get() == 1
    assert core.alarm("daemon/internal_error").active
    assert core.alarm("daemon/config").occurrence == 0


def test_a_stream_whose_tick_fails_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(FaultyStream, "tick", lambda self: fail())
    core = Core(tmp_path, "", FaultyStream, NoteStream)
    core.step()
    core.step()
    assert core.streams[1].calls.count("tick") == 2
    assert core.alarm("daemon/internal_error").occurrence == 1


def test_pruning_goes_on_at_each_step_until_it_has_caught_up(tmp_path):
    core = Core(tmp_path, "")
    add_verdicts(core.journal, 3500, age_days=401)
    for _ in range(4):
        core.step()
    assert count(core.journal) == 0
