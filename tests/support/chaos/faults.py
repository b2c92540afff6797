"""The faults of a chaos run. Each strikes while heats and files are on their way, and then ends."""

import signal
import time

from tests.support.broker import wait_until
from tests.support.chaos.plant import STRAND
from tests.support.plant import EVENTS, REJECTED, STATE, STATUS


def kill(plant):
    plant.daemon.kill()
    _while_down(plant)
    plant.daemon.start()


def kill_twice(plant):
    """The second kill comes during the start, or as the backlog is answered."""
    plant.daemon.kill()
    _while_down(plant)
    plant.daemon.start(wait=plant.chance.random() < 0.5)
    time.sleep(plant.chance.uniform(0, 0.6))
    plant.daemon.kill()
    plant.daemon.start()


def kill_in_outage(plant):
    """Only the journal then holds what has not been sent."""
    plant.broker.stop()
    plant.write_pallet()
    name = next(reversed(plant.account.files))
    wait_until(lambda: plant.journal(f"SELECT 1 FROM outbox WHERE payload LIKE '%{name}%'"))
    plant.daemon.kill()
    plant.broker.start()
    wait_until(plant.listener.client.is_connected)
    plant.daemon.start()


def terminate(plant):
    assert plant.daemon.stop() == 0
    _while_down(plant)
    assert plant.retained()[STATE]["state"] == "unknown", "falsely normal after a stop"
    plant.daemon.start()


def reload(plant):
    """Another timeout restarts the capture."""
    _reload(plant, f"{plant.config}timeout_seconds = {plant.chance.randint(900, 999)}", "reloaded")


def refused_reload(plant):
    good = plant.daemon.config.read_text()
    _reload(plant, "broken =", "reload refused")
    _await_alarm(plant, "daemon/config")
    _reload(plant, good, "reloaded")


def broker_restart(plant):
    plant.broker.stop()
    plant.write_pallet()
    time.sleep(plant.chance.uniform(0, 0.5))
    plant.broker.start()
    wait_until(plant.listener.client.is_connected)


def broker_reset(plant):
    """It forgets sessions and retained messages, so it must hold nothing of ours at that time."""
    wait_until(lambda: len(plant.told(REJECTED)) >= len(plant.account.bad_records))
    plant.daemon.process.send_signal(signal.SIGSTOP)
    plant.retained()
    plant.broker.stop(forget=True)
    plant.broker.start()
    plant.retained()
    plant.daemon.process.send_signal(signal.SIGCONT)
    wait_until(lambda: plant.retained().get(STATUS, {}).get("state") == "online")
    _await_alarm(plant, "daemon/heats_missing")


def strand_signal(plant):
    """It stops a running strand, and starts a stopped one."""
    account, judged = plant.account, {each["frame"] for each in plant.told(STATE)}
    for name, states in account.files.items():
        if f"{plant.share}/{name}" not in judged:
            states |= {"unknown", account.burns[-1]}
    account.stopped, account.in_a_row = not account.stopped, 0
    waiting = {"quality": "strand_stopped" if account.stopped else "starting", "frame": None}
    before = len(plant.told(STATE, **waiting))
    plant.listener.publish(STRAND, {"running": not account.stopped}, retain=True)
    wait_until(lambda: len(plant.told(STATE, **waiting)) > before)


def share_away(plant):
    """An unmounted share is an empty folder."""
    away = plant.share.rename(plant.share.with_name("away"))
    plant.share.mkdir()
    time.sleep(plant.chance.uniform(0.3, 0.8))
    away.replace(plant.share)


def old_files(plant):
    plant.write_old_pallet()
    plant.write_old_pallet()


def journal_deleted(plant):
    plant.daemon.process.send_signal(signal.SIGSTOP)  # or each file could be a loss of its own
    for file in list(plant.daemon.state_dir.glob("journal.sqlite3*")):
        file.unlink()
    plant.daemon.process.send_signal(signal.SIGCONT)
    _await_alarm(plant, "daemon/state_lost")


# Twenty, so that a run of twenty meets each.
FAULTS = [
    *[kill] * 3,
    *[kill_twice, kill_in_outage, terminate],
    *[reload] * 3,
    *[refused_reload],
    *[broker_restart] * 3,
    *[broker_reset],
    *[strand_signal] * 2,
    *[share_away, old_files, old_files, journal_deleted],
]


def _while_down(plant):
    assert "Traceback" not in plant.daemon.log, plant.daemon.log
    wait_until(lambda: plant.retained()[STATUS]["state"] == "offline")
    plant.send_heats(3)
    plant.write_pallet()


def _reload(plant, text, answer):
    before = plant.daemon.log.count(answer)
    plant.daemon.config.write_text(text)
    plant.daemon.process.send_signal(signal.SIGHUP)
    plant.daemon.wait_for_log(answer, before + 1)


def _await_alarm(plant, alarm):
    plant.account.alarms[alarm] += 1
    wait_until(
        lambda: len(plant.told(EVENTS, alarm=alarm, event="raised")) >= plant.account.alarms[alarm],
        what=lambda: f"falsely normal: {alarm} was not raised",
    )
