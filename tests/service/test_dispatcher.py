import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

from sinterwatch.messages.inputs import CommandInput, Input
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
    assert acks == [1] and caplog.text.count("no stream takes this input") == 1
    assert "refused" in core.pending("commands/replies")[0]
