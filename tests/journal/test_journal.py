import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.journal import database, outbox
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.lock import FolderLock, is_locked
from sinterwatch.journal.migrations import STEPS
from sinterwatch.journal.outbox import Outbox
from sinterwatch.journal.retention import Retention
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.sinter import Verdict

SETTINGS = JournalSettings(reserve_megabytes=0)


def add_verdicts(journal, count, age_days=0, payload="{}"):
    when = datetime.now(UTC) - timedelta(days=age_days)
    for _ in range(count):
        verdict = Verdict(instance="a", origin="live", camera="c", quality="no_model", time=when)
        journal.add_verdict(verdict, payload)
    assert journal.commit()


def count(journal, table="verdicts"):
    return journal.database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def send(box, journal, *messages):
    for topic, payload, retain in messages:
        box.stage(topic, payload, retain=retain)
    journal.commit()
    box.release()


def test_a_later_format_migrates_and_keeps_the_rows(tmp_path, monkeypatch):
    add_verdicts(Journal(tmp_path, SETTINGS), 3)
    monkeypatch.setattr(database, "STEPS", [*STEPS, "ALTER TABLE verdicts ADD note TEXT;"])
    migrated = Journal(tmp_path, SETTINGS)
    assert migrated.database.execute("SELECT note FROM verdicts").fetchall() == [(None,)] * 3

    monkeypatch.undo()
    with pytest.raises(InputError, match=f"format version {len(STEPS) + 1}"):
        Journal(tmp_path, SETTINGS)


def test_a_failed_migration_leaves_the_old_format(tmp_path, monkeypatch):
    add_verdicts(Journal(tmp_path, SETTINGS), 3)
    monkeypatch.setattr(database, "STEPS", [*STEPS, "DELETE FROM verdicts; SELECT nonsense;"])
    with pytest.raises(sqlite3.OperationalError):
        Journal(tmp_path, SETTINGS)
    monkeypatch.undo()
    assert count(Journal(tmp_path, SETTINGS)) == 3


def test_writes_wait_out_a_full_database_and_failed_work_is_forgotten(tmp_path):
    journal = Journal(tmp_path, SETTINGS)
    journal.database.execute("PRAGMA max_page_count = 1")
    journal.add_action("shift-a", "note", "x" * 100_000)
    assert not journal.commit(lambda: journal.set_value("from work", "lost"))
    assert not journal.writable
    journal.database.execute("PRAGMA max_page_count = 100000")
    assert journal.commit() and journal.writable
    assert (count(journal, "actions"), journal.get_value("from work")) == (1, None)


def test_one_daemon_a_folder(tmp_path):
    assert not is_locked(tmp_path)
    with closing(FolderLock(tmp_path)):
        assert is_locked(tmp_path)
        with pytest.raises(InputError, match="another daemon"):
            FolderLock(tmp_path)
    assert not is_locked(tmp_path)


def test_history_is_bounded_by_age_but_a_wild_clock_wipes_nothing(tmp_path):
    journal = Journal(tmp_path, SETTINGS)
    add_verdicts(journal, 5, age_days=401)
    add_verdicts(journal, 7, age_days=399)
    retention = Retention(journal, SETTINGS)
    for now in (time.time(), time.time() + 3e9):
        journal.commit(lambda now=now: retention.prune(now))
        assert count(journal) == 7


def test_history_is_bounded_by_size_and_verdicts_go_first(tmp_path):
    settings = JournalSettings(reserve_megabytes=0, max_megabytes=3)
    journal = Journal(tmp_path, settings)
    journal.add_action("shift-a", "note", "")
    add_verdicts(journal, 6000, payload="x" * 900)
    retention = Retention(journal, settings)
    for _ in range(10):
        journal.commit(lambda: retention.prune(time.time()))
    assert 1000 <= count(journal) <= 3000
    assert count(journal, "actions") == 1
    assert journal.database.execute("SELECT max(seq) FROM verdicts").fetchone() == (6000,)


def test_a_long_outage_costs_only_the_oldest_superseded_states(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_SUPERSEDED", 2)
    journal = Journal(tmp_path, SETTINGS)
    box = Outbox(journal)
    send(box, journal, ("events", "e", False), *(("state", str(n), True) for n in range(6)))
    box.trim()
    assert [message.payload for message in box.pending.values()] == ["e", "3", "4", "5"]


messages = st.tuples(st.sampled_from("abc"), st.sampled_from(["", "1", "2", "3"]), st.just(True))


@given(
    steps=st.lists(st.one_of(messages, st.sampled_from(["deliver", "restart", "broker reset"]))),
    strays=st.dictionaries(st.sampled_from("abz"), st.just("stray")),
)
def test_the_broker_ends_up_retaining_the_last_of_each_topic(tmp_path_factory, steps, strays):
    folder = tmp_path_factory.mktemp("outbox")
    journal = Journal(folder, SETTINGS)
    journal.database.execute("PRAGMA synchronous = OFF")
    box, broker, last = Outbox(journal), dict(strays), {}

    def deliver():
        message = next(iter(box.pending.values()))
        if not box.is_superseded(message):
            broker[message.topic] = message.payload
        box.delivered(message.seq)

    for step in steps:
        if step == "deliver" and box.pending:
            deliver()
        elif step == "restart":
            box = Outbox(journal)
        elif step == "broker reset":
            broker.clear()
        elif isinstance(step, tuple):
            box.forget_delivered()
            send(box, journal, step)
            last[step[0]] = step[1]
    box.reconcile_retained({topic: payload for topic, payload in broker.items() if payload})
    send(box, journal)
    while box.pending:
        deliver()
    assert {t: p for t, p in broker.items() if p} == {t: p for t, p in last.items() if p}
    journal.close()
