"""What happens to the state folder, and what a trial may do to it."""

import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from sinterwatch.capture.memory import MemoryUpdate
from sinterwatch.errors import InputError
from sinterwatch.journal.database import open_for_reading
from sinterwatch.messages.alarms import Command
from sinterwatch.service.streams.camera import CameraInput, CameraStream
from tests.support.broker import wait_until
from tests.support.core import Core
from tests.support.daemon import sinterwatch
from tests.support.plant import (
    EVENTS,
    HEATS,
    STATUS,
    assert_each_told_once,
    bof_section,
    command,
    heat_records,
    query,
    wait_for_results,
)

LOST = "daemon/state_lost"


def test_a_folder_emptied_or_removed_loses_no_heat(broker, start_daemon, sim_bof_bundle):
    listener, records = broker.subscriber(), heat_records(30)
    daemon = start_daemon(bof_section(sim_bof_bundle))
    listener.wait_for(STATUS, state="online")
    folder = daemon.state_dir
    losses = [
        lambda: None,
        lambda: [file.unlink() for file in list(folder.iterdir())],
        lambda: shutil.rmtree(folder.rename(folder.with_name("gone"))),
    ]
    for number, lose in enumerate(losses):
        lose()
        for record in records[10 * number : 10 * number + 10]:
            broker.publish(HEATS, record)
        wait_for_results(listener, records[: 10 * number + 10])
        wait_until(lambda n=number: len(listener.bodies(EVENTS, alarm=LOST, event="raised")) >= n)
    wait_until((folder / "daemon.lock").exists)
    assert "another daemon" in sinterwatch("run", "--config", daemon.config, status=2).stderr
    assert daemon.stop() == 0 and "Traceback" not in daemon.log
    assert query(daemon, "SELECT count(*) FROM heats") == [(30,)]
    assert_each_told_once(listener, daemon, records)


def test_occurrence_goes_up_after_a_restore(broker, start_daemon, tmp_path):
    listener, daemon = broker.subscriber(), start_daemon("")

    def raise_and_clear(times):
        for _ in range(times):
            for text, event in (("broken =", "raised"), ("", "cleared")):
                before = len(listener.bodies(EVENTS, alarm="daemon/config", event=event))
                daemon.config.write_text(text)
                daemon.process.send_signal(signal.SIGHUP)
                listener.wait_for(EVENTS, alarm="daemon/config", event=event, count=before + 1)

    raise_and_clear(1)
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        wait_until(lambda: not query(daemon, "SELECT 1 FROM outbox"))
        with closing(open_for_reading(daemon.state_dir)) as journal:
            journal.backup(backup)
    raise_and_clear(2)
    assert daemon.stop() == 0
    (tmp_path / "backup").replace(daemon.state_dir / "journal.sqlite3")
    daemon.start()
    listener.wait_for(EVENTS, alarm="daemon/config", event="updated", occurrence=3)
    raise_and_clear(1)
    counts = [alarm["occurrence"] for alarm in listener.bodies("sinterwatch/alarms/daemon/config")]
    assert counts == sorted(counts) and counts[-1] == 4


@pytest.mark.parametrize("ending", ["acknowledged", "a day later"])
def test_a_corrupt_journal_raises_an_alarm(tmp_path, monkeypatch, ending):
    (tmp_path / "journal.sqlite3").write_bytes(b"not a database" * 500)
    core = Core(tmp_path, "")
    core.step()
    alarm = core.alarm(LOST)
    assert alarm.active and "journal-corrupt-" in alarm.message

    later = core.context.clock.now() + timedelta(days=1)
    if ending == "acknowledged":
        core.alarms.execute(Command(**command("acknowledge", dict(alarm))))
    else:
        monkeypatch.setattr(core.context.clock, "now", lambda: later)
    core.step()
    assert core.alarm(LOST).state == ("normal" if ending == "acknowledged" else "returned")


LIVE = '[cameras.strand1]\nsource = "rtsp://127.0.0.1:1/"\n'
FOLLOWED = '[cameras.strand1]\nsource = "share"\nat_end = "follow"\n'


@pytest.mark.parametrize(
    ("cameras", "refused"),
    [
        ('[cameras.strand1]\nsource = "recorded"', True),
        ('[cameras.strand1]\nsource = "sim://"', True),
        ('[cameras.trial]\nsource = "recorded"', True),
        (f'{LIVE}[cameras.trial]\nsource = "recorded"', False),
        (LIVE.replace("strand1", "renamed"), False),
        (FOLLOWED, False),
    ],
    ids=[
        "replay",
        "simulator",
        "another name",
        "beside the plant",
        "another live camera",
        "followed",
    ],
)
@pytest.mark.parametrize("plant", [LIVE, FOLLOWED], ids=["live", "followed"])
def test_a_trial_may_not_take_the_place_of_the_plant(tmp_path, plant, cameras, refused):
    def start(text, *inputs):
        core = Core(tmp_path, f'state_dir = "."\n{text}', *[strand1] * ("strand1" in text))
        core.step(*inputs)
        core.journal.close()

    def strand1(*parts):
        return CameraStream("strand1", *parts)

    start('[cameras.strand1]\nsource = "sim://"')  # a trial may grow into a plant
    start(plant, CameraInput("strand1", MemoryUpdate(files_done=(1,) * (plant == FOLLOWED))))
    if refused:
        with pytest.raises(InputError, match=r"history of strand1.*its own state_dir"):
            start(cameras)
    else:
        start(cameras)


def test_the_name_of_a_folder_that_is_no_longer_followed_is_free_for_a_trial(tmp_path):
    def start(text, *inputs):
        streams = [partial(CameraStream, "strand1")] * bool(text)
        core = Core(tmp_path, f'state_dir = "."\n{text}', *streams)
        core.step(*inputs)
        core.journal.close()

    start(FOLLOWED, CameraInput("strand1", MemoryUpdate(files_done=(1,))))
    start("")
    for _ in range(2):
        start('[cameras.strand1]\nsource = "sim://"')
