"""What a daemon left in its outbox is sent by the next one, exactly as it was stored."""

from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from tests.support.plant import EVENTS, STATUS


def test_outbox_rows_of_release_0_1_0_go_out(broker, start_daemon, tmp_path):
    (state_dir := tmp_path / "daemon" / "state").mkdir(parents=True)
    journal = Journal(state_dir, JournalSettings(reserve_megabytes=0))
    for row in [(7, "events", '{"id": "old"}', 0), (8, "alarms/gone/abnormal", '{"id": "x"}', 1)]:
        journal.write("INSERT INTO outbox (seq, topic, payload, retain) VALUES (?, ?, ?, ?)", *row)
    journal.write("INSERT INTO retained (topic, payload) VALUES (?, ?)", *row[1:3])
    assert journal.commit()
    journal.close()

    listener = broker.subscriber()
    daemon = start_daemon("")
    listener.wait_for(EVENTS, id="old")
    listener.wait_for("sinterwatch/alarms/gone/abnormal", id="x")
    assert daemon.stop() == 0
    assert list(broker.retained()) == [STATUS]
