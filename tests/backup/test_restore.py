"""A backup beside a running daemon, restored with the manual's own commands."""

import re
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

from sinterwatch.labels.store import Labels
from sinterwatch.registry.store import ModelRegistry
from tests.support.daemon import sinterwatch
from tests.support.plant import HEATS, RESULTS, STATUS, heat_records, query, wait_for_results

ROOT = Path(__file__).parents[2]
HEAT_ROWS = "SELECT * FROM heats ORDER BY seq"


def restore(backup, etc, state):
    """Without the lines that need systemd or the service's user."""
    section = (ROOT / "docs/backup.md").read_text().partition("\n## Restore\n")[2]
    places = {"/mnt/backup/sinterwatch": backup, "/etc/sinterwatch": etc}
    places["/var/lib/sinterwatch"] = state
    for line in re.findall(r"^\$ sudo ((?:mv|cp|chmod) .*)", section, re.M):
        local = re.sub("|".join(places), lambda found: str(places[found[0]]), line)
        assert all(word.startswith(str(etc.parent)) for word in local.split() if "/" in word)
        subprocess.run(local.split(), check=True)


def test_the_daemon_continues_from_a_backup_that_was_made_while_it_ran(
    tmp_path, broker, start_daemon
):
    plant, out = tmp_path / "plant", tmp_path / "backup"
    with tarfile.open(ROOT / "tests/compatibility/0.1.0.tar.xz") as archive:
        archive.extractall(plant, filter="data")
    listener, records = broker.subscriber(), heat_records(1000)
    daemon = start_daemon((plant / "sinterwatch.toml").read_text(), name="plant")
    listener.wait_for(STATUS, state="online")
    for record in records:
        record["heat_id"] = f"new-{record['heat_id']}"
    listener.publish(HEATS, records[0])
    wait_for_results(listener, records[:1])
    sent, stop = records[:1], threading.Event()

    def send():
        while not stop.wait(0.05) and len(sent) < len(records) - 1:
            listener.publish(HEATS, record := records[len(sent)])
            sent.append(record)

    (sender := threading.Thread(target=send)).start()
    try:
        done = sinterwatch("backup", "--config", daemon.config, "--out", out)
    finally:
        stop.set()
        sender.join()
    wait_for_results(listener, sent)
    assert daemon.stop() == 0
    heats, labels = query(daemon, HEAT_ROWS), Labels(daemon.state_dir).current()
    assert labels and f"of which {len(labels)} are labelled" in done.stdout

    shutil.rmtree(plant)
    for folder in (daemon.state_dir, plant / "incoming"):
        folder.mkdir(parents=True)
    restore(out, plant, daemon.state_dir)
    kept = query(daemon, HEAT_ROWS)
    assert kept == heats[: len(kept)] and records[1]["heat_id"] in str(kept)

    daemon.start()
    listener.publish(HEATS, records[-1])
    listener.wait_for(RESULTS, heat_id=records[-1]["heat_id"])
    promoted = ModelRegistry(daemon.state_dir, "strand1").version("v1")
    assert f'"{promoted.id}"' in daemon.metrics_text()
    store = Labels(daemon.state_dir)
    assert store.current() == labels and all(map(store.archive.frame, labels))
    assert daemon.stop() == 0 and "rebuilt" not in daemon.log
    sinterwatch("backup", "--config", daemon.config, "--out", out)
