"""A journal that is corrupt, deleted or replaced, and statements that can never succeed."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from sinterwatch.journal import database
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.outbox import Outbox
from sinterwatch.journal.retention import Retention
from sinterwatch.journal.settings import JournalSettings
from tests.journal.test_journal import SETTINGS, add_verdicts, count, send


def on_disk(folder, sql):
    with closing(sqlite3.connect(folder / "journal.sqlite3")) as reader:
        return reader.execute(sql).fetchall()


def spoil(folder, table):
    where = f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'"
    page = on_disk(folder, where)[0][0] if table else 1
    with (folder / "journal.sqlite3").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xa5" * 4096)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


@pytest.fixture
def journal(folder):
    journal = Journal(folder, SETTINGS)
    journal.set_value("alarms", "saved")
    journal.add_action("shift-a", "note", "")
    send(Outbox(journal), journal, ("events", "unsent", False), ("state", "last", True))
    add_verdicts(journal, 500)
    return journal


def assert_state_kept(folder):
    assert on_disk(folder, "SELECT payload FROM outbox") == [("unsent",), ("last",)]
    assert on_disk(folder, "SELECT value FROM facts WHERE name = 'alarms'") == [("saved",)]
    assert on_disk(folder, "SELECT user FROM actions") == [("shift-a",)]
    assert on_disk(folder, "PRAGMA integrity_check") == [("ok",)]


def test_a_file_that_cannot_be_read_at_all_is_kept_and_the_loss_is_told_once(folder, journal):
    journal.close()
    spoil(folder, None)
    damaged = (folder / "journal.sqlite3").read_bytes()
    Journal(folder, SETTINGS).close()  # as if killed before it could raise the alarm
    (kept,) = folder.glob("journal-corrupt-*.sqlite3")
    assert kept.read_bytes() == damaged

    journal = Journal(folder, SETTINGS)
    loss = journal.take_loss()
    assert count(journal) == 0 and kept.name in loss and "heats" in loss
    assert journal.take_loss() is None and journal.commit()
    assert Journal(folder, SETTINGS).take_loss() is None


@pytest.mark.parametrize("checked_bytes", [10**9, 0], ids=["at the start", "while running"])
def test_one_corrupt_table_costs_no_other(folder, journal, monkeypatch, checked_bytes):
    journal.close()
    spoil(folder, "verdicts")
    monkeypatch.setattr(database, "CHECKED_UP_TO_BYTES", checked_bytes)
    journal = Journal(folder, SETTINGS)
    pruned = journal.commit(lambda: Retention(journal, SETTINGS).prune(time.time()))
    assert pruned == bool(checked_bytes) and journal.commit()
    assert "these tables are incomplete: verdicts." in journal.take_loss()
    assert_state_kept(folder)


def replace_file(folder):
    (folder / "journal.sqlite3").unlink()
    (folder / "journal.sqlite3").write_bytes(b"from a backup")


LOSSES = {
    "emptied": lambda folder: [file.unlink() for file in folder.iterdir()],
    "removed": shutil.rmtree,
    "renamed": lambda folder: folder.rename(folder.with_name("old")),
    "log deleted": lambda folder: (folder / "journal.sqlite3-wal").unlink(),
    "replaced": replace_file,
}


@pytest.mark.parametrize("how", LOSSES)
def test_a_journal_that_goes_from_under_the_writer_is_written_again_in_full(folder, journal, how):
    LOSSES[how](folder)
    add_verdicts(journal, 1)
    assert on_disk(folder, "SELECT count(*) FROM verdicts") == [(501,)]
    assert_state_kept(folder)
    assert "in full" in journal.take_loss()
    if how == "replaced":
        (kept,) = folder.glob("journal-replaced-*.sqlite3")
        assert kept.read_bytes() == b"from a backup"


def test_nothing_is_committed_while_the_folder_cannot_be_made_again(folder, journal):
    shutil.rmtree(folder)
    folder.write_text("a file in its place")
    assert not journal.commit() and not journal.writable
    folder.unlink()
    add_verdicts(journal, 1)
    assert journal.writable and on_disk(folder, "SELECT count(*) FROM verdicts") == [(501,)]


def test_the_newest_history_is_kept_when_time_runs_out(folder, journal, monkeypatch):
    monkeypatch.setattr("sinterwatch.journal.rebuild.MAX_SECONDS", 0)
    shutil.rmtree(folder)
    assert journal.commit() and "verdicts" in journal.take_loss()
    assert on_disk(folder, "SELECT min(seq), max(seq) FROM verdicts") == [(301, 500)]
    assert_state_kept(folder)


@pytest.mark.parametrize(
    "statement",
    [
        ("INSERT INTO nowhere VALUES (1)",),
        ("INSERT INTO facts VALUES ('name', NULL)",),
        ("INSERT INTO facts VALUES ('name', ?)", "\udcb5"),
    ],
    ids=["no table", "constraint", "not text"],
)
def test_a_bad_statement_is_no_full_disk_and_blocks_no_other(folder, statement):
    journal = Journal(folder, JournalSettings(reserve_megabytes=0.01))
    journal.write(*statement)
    journal.add_action("shift-a", "note", "")
    assert journal.commit() and journal.commit() and journal.writable
    assert (count(journal, "actions"), len(journal.failures)) == (1, 1)
    with pytest.raises((sqlite3.Error, UnicodeError)):
        journal.commit(lambda: journal.database.execute(statement[0], statement[1:]))
    assert journal.writable and (folder / "reserve").exists()


def test_a_read_only_journal_keeps_its_reserve(folder):
    journal = Journal(folder, JournalSettings(reserve_megabytes=0.01))
    journal.database.execute("PRAGMA query_only = ON")
    journal.add_action("shift-a", "note", "")
    assert not journal.commit() and not journal.writable and (folder / "reserve").exists()
