"""What a backup contains, and what it survives."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from filelock import FileLock

from sinterwatch.archive.store import FrameArchive
from sinterwatch.backup.databases import open_copy
from sinterwatch.backup.folder import BackupFolder
from sinterwatch.backup.run import back_up
from sinterwatch.bundle.manifest import Manifest
from sinterwatch.bundle.store import read_bundle, write_bundle
from sinterwatch.cli.main import app
from sinterwatch.config.load import load_config
from sinterwatch.errors import InputError
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.retention import DAY, Retention
from sinterwatch.labels.store import Labels
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from tests.support.archives import Store

CONFIG = """
state_dir = "../state"
journal = { reserve_megabytes = 0.01, keep_days = 30 }
archive.max_frames = 6
[cameras.strand]
source = "sim://"
"""
ADD_VERDICT = "INSERT INTO verdicts VALUES (NULL, ?, 'strand', ?, 'normal', 'good', 0, 0, ?)"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it mounts a disk or changes an owner")


class Plant:
    """Six frames, of which f0 is labelled; three verdicts; and a promoted version."""

    def __init__(self, folder):
        self.state, self.out = folder / "state", folder / "out"
        self.config = folder / "etc/sinterwatch.toml"
        self.config.parent.mkdir()
        self.config.write_text(CONFIG)
        self.start()
        self.store.fill(range(6))
        self.store.labels.add("f0", "normal", user="a")
        self.add_verdicts(3)
        self.promote()

    def start(self):
        self.state.mkdir(exist_ok=True)
        self.journal = Journal(self.state, load_config(self.config).journal)
        self.store = Store(self.state, max_frames=6)

    def add_verdicts(self, number, days_ago=0):
        for _ in range(number):
            row = os.urandom(8).hex(), time.time() - days_ago * DAY, "x" * 1000
            self.journal.write(ADD_VERDICT, *row)
        assert self.journal.commit()

    def promote(self):
        registry = ModelRegistry(self.state, "strand")
        path, first = bundle_at(registry.next_path()), Comparison(conclusion="first")
        registry.register(path, classes=["normal"], frames=1, comparison=first, user="a")
        registry.promote("latest", user="a", configured=None, validate=lambda _: None)

    def back_up(self, out=None, instance="host-abc123"):
        return back_up(self.config, load_config(self.config), out or self.out, instance)


@pytest.fixture
def plant(tmp_path):
    plant = Plant(tmp_path)
    yield plant
    plant.journal.close()


def bundle_at(path):
    write_bundle(path, Manifest(kind="sinter", simulated=False), {"model": os.urandom(20)})
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def restored(out):
    """Require that all in the backup can be used, and say what there is."""
    with closing(open_copy(out / "state/journal.sqlite3")) as journal:
        assert journal.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        (verdicts,) = journal.execute("SELECT count(*) FROM verdicts").fetchone()
    labels, running = Labels(out / "state"), ModelRegistry(out / "state", "strand").current(None)
    frames = [entry.id for entry in labels.archive.entries("strand")]
    assert all(labels.archive.frame(name) and labels.archive.verdict(name) for name in frames)
    assert set(labels.current()) <= set(frames)
    read_bundle(running, Manifest)
    return verdicts, " ".join(frames), " ".join(labels.current()), running.name


FIRST = (3, "f0 f1 f2 f3 f4 f5", "f0", "v1")


def a_day_passes(plant):
    plant.store.fill([6, 7])
    plant.store.labels.add("f7", "over", user="a")
    plant.add_verdicts(2)
    plant.promote()
    return 5, "f0 f3 f4 f5 f6 f7", "f0 f7", "v2"


def test_a_second_backup_copies_only_what_is_new_whatever_the_file_dates(plant):
    plant.back_up()
    assert restored(plant.out) == FIRST
    for path in plant.out.rglob("*"):
        os.utime(path, (0, 0))
    second = a_day_passes(plant)
    plant.store.archive.pin("f3")
    done = plant.back_up()
    assert restored(plant.out) == second
    assert (done.frames, done.labelled, done.new_frames, done.removed_frames) == (6, 2, 2, 2)
    assert not done.problems and not (plant.out / "replaced").exists()
    untouched = [path for path in plant.out.rglob("*") if path.stat().st_mtime == 0]
    assert sum(path.suffix == ".frame" for path in untouched) == 4
    assert plant.out / "state/models/strand/v1/model" in untouched
    source, copy = contents(plant.state / "archive"), contents(plant.out / "state/archive")
    assert source | {"index.sqlite3": b""} == copy | {"index.sqlite3": b""}
    assert not [path for path in [plant.out, *untouched] if path.stat().st_mode & 0o077]


def test_it_has_what_the_config_names_and_no_inputs_or_sessions(plant, tmp_path):
    etc, elsewhere = plant.config.parent, bundle_at(tmp_path / "elsewhere")
    wanted = ["etc/credentials/mqtt-password", "etc/ca.pem", "etc/tables/k.csv", "etc/bar.png"]
    wanted += ["state/opcua/key.pem", "state/mqtt.json", "state/bundles/notes.txt"]
    unwanted = ["etc/other", "state/sessions.json", "state/.cache/a", "state/incoming/1.png"]
    for name in wanted + unwanted:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("0,0\n100,50\n")
    (plant.state / "bundles/loop").symlink_to(plant.state)
    (plant.state / "archive").rename(tmp_path / "second disk")
    (plant.state / "archive").symlink_to(tmp_path / "second disk")
    plant.config.write_text(
        f"""{CONFIG}model = "{elsewhere}"
        [cameras.files]
        source = "../state/incoming"
        calibration.table = "tables/k.csv"
        [cameras.video]
        source = "rtsp://127.0.0.1/a"
        palette = "bar.png"
        span_celsius = [0, 1000]
        model = "absent"
        [mqtt]
        ca_file = "ca.pem"
        """
    )
    done = plant.back_up()
    assert restored(plant.out) == FIRST
    assert {name for name in contents(plant.out) if "strand/" not in name} == {
        *(name.replace("etc/", "config/") for name in wanted),
        *(f"external{elsewhere}/{name}" for name in ("manifest.json", "model")),
        *("backup.json", "config/sinterwatch.toml", "state/labels.jsonl"),
        *("state/journal.sqlite3", "state/archive/index.sqlite3"),
    }
    assert done.warnings == [
        f"the config file names {etc}/absent, which does not exist",
        f"{plant.out} is on the same disk as the state folder",
    ]

    (plant.state / "opcua/key.pem").write_text("a new key")
    plant.back_up()
    assert (plant.out / "state/opcua/key.pem").read_text() == "a new key"
    assert list(contents(plant.out / "replaced").values()) == [b"0,0\n100,50\n"]


def test_the_journal_is_copied_at_one_moment_under_constant_writes(plant):
    plant.add_verdicts(4997)
    stop = threading.Event()

    def write():
        while not stop.is_set():
            plant.add_verdicts(10)

    (writer := threading.Thread(target=write)).start()
    try:
        plant.back_up()
    finally:
        stop.set()
        writer.join()
    verdicts = restored(plant.out)[0]
    assert verdicts >= 5000 and verdicts % 10 == 0 and plant.journal.writable


def test_frames_that_are_deleted_or_labelled_during_the_copy_leave_no_broken_label(
    plant, monkeypatch
):
    stage, once = BackupFolder.stage, threading.Lock()
    meanwhile = [
        lambda: plant.store.labels.undo("strand", user="a"),
        lambda: plant.store.fill([6, 7]),
        lambda: plant.store.labels.add("f7", "over", user="a"),
    ]

    def after_changes(folder, source):
        with once:
            while meanwhile:
                meanwhile.pop(0)()
        return stage(folder, source)

    monkeypatch.setattr(BackupFolder, "stage", after_changes)
    assert not plant.back_up().problems
    assert restored(plant.out) == (3, "f2 f3 f4 f5 f6 f7", "f7", "v1")


def test_a_backup_that_stops_at_any_step_can_be_restored_and_continued(plant, monkeypatch):
    plant.back_up(first := plant.out.with_name("first"))
    second = a_day_passes(plant)
    monkeypatch.setattr(os, "fsync", lambda _: None)

    def failing(method, steps, last):
        def step(path, *arguments, **options):
            if path.is_relative_to(plant.out) and path.suffix != ".lock" and next(steps) >= last:
                raise OSError(errno.EIO, "Input/output error")
            return method(path, *arguments, **options)

        return step

    seen = set()
    for last in count():
        shutil.rmtree(plant.out, ignore_errors=True)
        shutil.copytree(first, plant.out)
        with monkeypatch.context() as patch:
            steps = count()
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, failing(getattr(Path, name), steps, last))
            try:
                plant.back_up()
                break
            except InputError as error:
                assert "Input/output error" in str(error)
        seen.add(restored(plant.out))
        plant.back_up()
        assert restored(plant.out) == second
    assert last > 12 and {FIRST, second} < seen


@needs_root
def test_a_full_disk_spares_the_earlier_backup_and_half_a_first_one_has_no_state(plant, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        (large := plant.state / "large").write_bytes(bytes(2**20))
        with pytest.raises(InputError, match="No space left"):
            plant.back_up(disk)
        assert not (disk / "state").exists()
        large.unlink()
        done = plant.back_up(disk)
        assert (done.frames, done.new_frames, done.warnings) == (6, 0, [])
        plant.add_verdicts(1000)
        with pytest.raises(InputError, match=r"disk is full.*can still be restored"):
            plant.back_up(disk)
        assert restored(disk) == FIRST
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_that_empties_a_renamed_folder_does_not_pass_for_a_backup(plant, monkeypatch):
    def lossy_rename(folder, target):
        shutil.rmtree(folder)
        target.mkdir()
        return target

    monkeypatch.setattr(Path, "rename", lossy_rename)
    with pytest.raises(InputError, match="the disk lost the files"):
        plant.back_up()
    plant.back_up()
    assert restored(plant.out) == FIRST


def wipe(plant):
    plant.journal.close()
    shutil.rmtree(plant.state)
    plant.start()
    plant.add_verdicts(10)
    plant.store.fill(range(10, 16))


def lose_old_history(plant):
    plant.journal.write("DELETE FROM verdicts WHERE seq = 1")
    plant.add_verdicts(10)


def overwrite_journal(plant, start):
    plant.journal.close()
    path = plant.state / "journal.sqlite3"
    path.write_bytes(path.read_bytes()[:start].ljust(path.stat().st_size, b"\xff"))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (wipe, r"has lost \(verdicts, .*lines of labels.jsonl\)"),
        (lose_old_history, r"has lost \(verdicts\)"),
        (lambda plant: shutil.rmtree(plant.state), "no journal"),
        (lambda plant: shutil.rmtree(plant.state / "archive"), r"has lost \(6 frames\)"),
        (lambda plant: shutil.rmtree(plant.state / "models"), "lines of models/strand/versions"),
        (lambda plant: (plant.state / "labels.jsonl").write_text(""), "lines of labels.jsonl"),
        (lambda plant: (plant.state / "labels.jsonl").write_text("?\n"), "state/labels.jsonl is"),
        (lambda plant: overwrite_journal(plant, 0), "journal in .* is damaged"),
        (lambda plant: overwrite_journal(plant, 40_960), "journal in .* is damaged"),
    ],
)
def test_a_harmed_state_folder_leaves_the_backup_as_it_was(plant, harm, cause):
    plant.back_up()
    before = contents(plant.out)
    harm(plant)
    with pytest.raises(InputError, match=cause):
        plant.back_up()
    assert contents(plant.out) == before


def test_what_the_limits_delete_is_no_loss(plant):
    plant.journal.write("DELETE FROM verdicts")
    plant.add_verdicts(3, days_ago=31)
    plant.add_verdicts(1)
    plant.back_up()
    retention = Retention(plant.journal, load_config(plant.config).journal)
    plant.journal.commit(lambda: retention.prune(time.time()))
    Store(plant.state, max_frames=2).fill([6])
    plant.config.write_text(CONFIG.replace("= 30", "= 400").replace("= 6", "= 2"))
    plant.back_up()
    assert restored(plant.out) == (1, "f0 f6", "f0", "v1")


def test_what_a_full_journal_deletes_is_no_loss(plant):
    plant.config.write_text(CONFIG.replace("keep_days = 30", "max_megabytes = 1"))
    plant.back_up()
    plant.add_verdicts(1500)
    retention = Retention(plant.journal, load_config(plant.config).journal)
    plant.journal.commit(lambda: retention.prune(time.time()))
    plant.back_up()
    assert restored(plant.out)[0] == 1000


def test_damaged_and_missing_files_keep_their_good_copies_and_the_rest_is_backed_up(plant):
    plant.back_up()
    plant.add_verdicts(1)
    plant.store.archive.entry("f0").path.unlink()
    plant.store.archive.entry("f1").path.write_bytes(b"")
    plant.store.archive.entry("f2").path.with_suffix(".json").write_bytes(b"{")
    (plant.state / "models/strand/v1/model").write_bytes(b"")
    FrameArchive(plant.state).index.path.write_bytes(b"not a database" * 100)
    assert len(plant.back_up().problems) == 4
    assert restored(plant.out) == (4, *FIRST[1:])


def test_an_unreadable_file_is_reported_and_the_rest_is_backed_up(plant, monkeypatch):
    (secret := plant.state / "secret").touch()
    real_open = Path.open

    def denied(path, *arguments, **options):  # root may read any file
        if path == secret:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", denied)
    assert plant.back_up().problems == [f"cannot read {secret} (Permission denied)"]
    assert restored(plant.out) == FIRST


def test_changes_that_someone_left_in_the_backups_journal_do_not_reach_the_new_one(plant):
    plant.back_up()
    path = plant.out / "state/journal.sqlite3"
    with closing(sqlite3.connect(path, isolation_level=None)) as opened:
        opened.execute("DELETE FROM verdicts")
        left = Path(f"{path}-wal").read_bytes()
        before = path.read_bytes()
    path.write_bytes(before)
    Path(f"{path}-wal").write_bytes(left)
    plant.back_up()
    with closing(sqlite3.connect(path)) as opened:
        assert opened.execute("SELECT count(*) FROM verdicts").fetchone() == (3,)


def test_a_folder_that_is_not_this_plants_backup_is_refused(plant, tmp_path):
    def refused(cause, out=plant.out, **options):
        before = contents(out)
        with pytest.raises(InputError, match=cause):
            plant.back_up(out, **options)
        assert contents(out) == before

    (tmp_path / "link").symlink_to(plant.state)
    refused("must not contain each other", tmp_path / "link/backup")
    refused("not a backup, and contains other files", plant.config.parent)
    refused("File exists", plant.config)
    (plant.out / "lost+found").mkdir(parents=True)
    plant.back_up()
    plant.back_up(instance="renamed-host-abc123")
    refused("another machine or state folder", instance="host-def456")
    with FileLock(plant.out / "backup.lock"):
        refused("another backup is writing")
    if os.geteuid() == 0:
        os.chown(plant.out / "backup.json", 65534, 65534)
        refused("another user made the backup")
    (plant.out / "backup.json").write_text(json.dumps({"format_version": 2}))
    refused("upgrade sinterwatch")
    (plant.out / "backup.json").write_text("{}")
    refused("is damaged")


def test_the_command_ends_with_status_1_if_a_file_was_not_backed_up(plant, capsys):
    command = ["backup", "--config", str(plant.config), "--out", str(plant.out)]
    assert not app(command, standalone_mode=False)
    (plant.state / "models/strand/v1/model").write_bytes(b"")
    assert app(command, standalone_mode=False) == 1
    assert "Not backed up: the bundle" in capsys.readouterr().err
