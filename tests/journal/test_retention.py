"""History that was written while the clock was wrong."""

import time
from contextlib import closing

from sinterwatch.journal.journal import Journal
from sinterwatch.journal.retention import DAY, Retention
from sinterwatch.journal.settings import JournalSettings


def test_events_from_a_clock_that_was_behind_are_kept_for_the_usual_time(tmp_path):
    settings, now = JournalSettings(keep_days=30, reserve_megabytes=0.01), time.time()
    with closing(Journal(tmp_path, settings)) as journal:
        width = len(journal.database.execute("PRAGMA table_info(events)").fetchall())

        def add(name, at):
            journal.write(
                f"INSERT INTO events VALUES (NULL{', ?' * (width - 1)})", *[name] * (width - 1)
            )
            journal.write("UPDATE events SET time = ? WHERE id = ?", at, name)
            assert journal.commit()

        def left_after(retention, at):
            journal.set_value("believed_time", str(at))
            assert journal.commit(lambda: retention.prune(at))
            return [id for (id,) in journal.database.execute("SELECT id FROM events ORDER BY seq")]

        add("expired", now - 31 * DAY)
        assert left_after(running := Retention(journal, settings), now) == []
        add("right", now)
        add("in 1970", 60)
        assert left_after(running, now) == ["right", "in 1970"]
        restarted = Retention(journal, settings)
        assert left_after(restarted, now + 29 * DAY) == ["right", "in 1970"]
        assert left_after(restarted, now + 31 * DAY) == []
