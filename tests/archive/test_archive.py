import logging
import resource
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import numpy as np
import pytest

from sinterwatch.archive.store import ArchiveSettings, FrameArchive
from sinterwatch.archive.writer import MAX_WAITING
from sinterwatch.errors import InputError
from tests.support.archives import Store, at, small_frame, verdict_named


def bytes_on_disk(store):
    return sum(path.stat().st_size for path in store.archive.folder.glob("*/*/*"))


def test_a_frame_comes_back_whole_with_its_verdict(tmp_path):
    frame = small_frame(3)
    Store(tmp_path).keep("one", frame, probabilities={"normal": 0.7, "over": 0.3})

    archive = FrameArchive(tmp_path)
    back = archive.frame("one")
    assert np.array_equal(back.in_unit(back.pixels), frame.in_unit(frame.pixels))
    assert back.time == archive.entry("one").time == frame.time
    assert archive.verdict("one").probabilities == {"normal": 0.7, "over": 0.3}
    assert archive.kept(["one", "two"]) == {"one"}


@pytest.mark.parametrize("stranger", ["", "../one", "one' OR 1 --", "\ud800", "%"])
def test_any_text_is_a_safe_id(tmp_path, stranger):
    archive = Store(tmp_path).fill([0]).archive
    assert archive.entry(stranger) is archive.frame(stranger) is archive.verdict(stranger) is None


def test_reading_an_absent_archive_makes_nothing(tmp_path):
    archive = FrameArchive(tmp_path)
    assert (archive.entries("strand"), archive.usage()) == ([], (0, 0))
    assert not any(tmp_path.iterdir())


def test_entries_are_of_one_camera_and_a_half_open_range(tmp_path):
    store = Store(tmp_path).fill([3, 0, 2, 1])
    store.keep("other", small_frame(1), camera="second")
    assert [entry.id for entry in store.archive.entries("strand", at(1), at(3))] == ["f1", "f2"]
    assert store.archive.usage("second").frames == 1


def test_the_oldest_go_first_then_alarm_frames_and_labelled_ones_never(tmp_path):
    store = Store(tmp_path, max_frames=4).fill(range(4))
    store.labels.add("f0", "normal", user="operator")
    store.writer.pin("f1")
    assert store.fill(range(4, 9)).ids() == ["f0", "f1", "f7", "f8"]

    store.writer.pin("f7")
    store.writer.pin("f8")
    assert store.fill([9, 10]).ids() == ["f0", "f7", "f8", "f10"]


def test_the_size_limit_holds_on_the_disk_and_can_be_lowered(tmp_path):
    store = Store(tmp_path, max_gigabytes=40e-6)
    for minute in range(30):
        assert bytes_on_disk(store.fill([minute])) == store.archive.usage().bytes <= 40_000
    assert len(store.ids()) > 8

    store.writer.settings = ArchiveSettings(max_frames=2, min_free_gigabytes=0)
    assert store.fill([30]).ids() == ["f29", "f30"]


def test_an_archive_full_of_labels_says_so_once_and_recovers(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    store = Store(tmp_path, max_frames=2).fill(range(2))
    store.labels.add_range("strand", at(0), at(9), "normal", user="operator")
    assert store.fill(range(2, 6)).ids() == ["f0", "f1"]
    assert "full of labelled frames" in store.writer.problem
    assert store.dropped == ["strand"] * 4

    store.labels.undo("strand", user="operator")
    assert store.fill([6]).ids() == ["f1", "f6"]
    assert caplog.messages == ["archive cannot save frames", "archive is saving frames again"]


def test_nothing_is_pruned_while_the_labels_cannot_be_read(tmp_path):
    store = Store(tmp_path, max_frames=2).fill(range(2))
    (tmp_path / "labels.jsonl").write_text("what was a label of f0\n")
    assert store.fill([2]).ids() == ["f0", "f1"]
    assert "line 1" in store.writer.problem


def test_on_a_low_disk_it_neither_grows_nor_empties_itself(tmp_path):
    store = Store(tmp_path).fill(range(3))
    store.writer.pin("f0")
    more_than_the_disk = shutil.disk_usage(tmp_path).total / 1e9 + 1
    store.writer.settings = ArchiveSettings(min_free_gigabytes=more_than_the_disk)
    assert store.fill(range(3, 8)).ids() == ["f0", "f6", "f7"]

    store.labels.add_range("strand", at(6), at(8), "normal", user="operator")
    assert store.fill([8]).ids() == ["f0", "f6", "f7"]
    assert "min_free_gigabytes" in store.writer.problem


def test_a_write_that_fails_leaves_nothing_behind(tmp_path):
    script = f"""
        import resource, pathlib
        from tests.support.archives import Store
        store = Store(pathlib.Path({str(tmp_path)!r})).fill([0])
        for minute, limit in enumerate([100, 1600, 4000, {resource.RLIM_INFINITY}], start=1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, {resource.RLIM_INFINITY}))
            print(store.fill([minute]).writer.problem is None)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "False", "False", "True"]
    store = Store(tmp_path)
    assert store.ids() == ["f0", "f4"]
    assert bytes_on_disk(store) == store.archive.usage().bytes


def test_every_frame_mode_keeps_a_sample_and_the_frame_behind_an_alarm(tmp_path):
    store = Store(tmp_path, sample_seconds=300)
    for minute in [*range(12), 0.5]:  # at the last, the camera's clock has started again
        store.writer.offer(small_frame(minute), verdict_named(f"f{minute}"), every_frame=True)
    for name in ("f8", "f10", "f1", "never seen"):
        store.writer.pin(name)
    store.writer.flush()
    pinned = {entry.id: entry.pinned for entry in store.archive.entries("strand")}
    assert pinned == {"f0": False, "f0.5": False, "f5": False, "f8": True, "f10": True}


def test_a_slow_disk_costs_ordinary_frames_and_not_memory(tmp_path, caplog):
    store = Store(tmp_path)
    for minute in range(MAX_WAITING + 5):
        store.writer.offer(small_frame(minute), verdict_named(f"f{minute}"), every_frame=False)
        store.writer.pin("f0")
    assert not any(tmp_path.iterdir())
    store.writer.flush()
    assert store.ids()[:2] == ["f0", "f6"]
    assert len(store.dropped) == 5
    assert "faster than the disk" in store.writer.problem
    assert caplog.messages == ["archive cannot save frames"]


def test_a_trial_never_evicts_the_plants_frames_and_its_own_go_first(tmp_path):
    store = Store(tmp_path, max_frames=3).fill([0, 1])
    for minute, origin in [(2, "simulated"), (3, "replay"), (4, "replay")]:
        store.keep(f"f{minute}", small_frame(minute), origin=origin)
    assert store.ids() == ["f0", "f1", "f4"]
    store.fill([5]).keep("f6", small_frame(6), origin="replay")
    assert store.ids() == ["f0", "f1", "f5"] and "live frames" in store.writer.problem


@pytest.mark.parametrize("emptied", [[".json"], [".frame"], [".json", ".frame"]])
def test_a_start_removes_what_a_power_cut_left_empty(tmp_path, emptied):
    store = Store(tmp_path).fill(range(2))
    store.labels.add("f0", "normal", user="operator")
    for entry in store.archive.entries("strand"):
        for suffix in emptied:
            entry.path.with_suffix(suffix).write_bytes(b"")
    assert Store(tmp_path).fill([2]).ids() == (["f0", "f2"] if emptied == [".json"] else ["f2"])
    assert all(path.stat().st_size for path in store.archive.folder.glob("*/*/*"))


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 99, "second half zeroed"])
def test_a_lost_or_corrupt_index_is_built_again(tmp_path, damage):
    store = Store(tmp_path).fill(range(3))
    store.writer.pin("f1")
    store.writer.flush()
    before, index = store.archive.entries("strand"), store.archive.folder / "index.sqlite3"
    if damage is None:
        index.unlink()
    elif isinstance(damage, str):
        index.write_bytes(index.read_bytes()[:4096].ljust(index.stat().st_size, b"\0"))
    else:
        index.write_bytes(damage)
    assert store.archive.entries("strand") == before


def test_a_start_repairs_what_a_crash_or_a_person_left(tmp_path):
    archive = Store(tmp_path).fill(range(3)).archive
    deleted, noteless = archive.entry("f0").path, archive.entry("f1")
    deleted.unlink()
    noteless.path.with_suffix(".json").unlink()
    archive.index.run("DELETE FROM frames WHERE id = 'f1'")
    deleted.with_name(".060300.000-f3.frame.1234").write_bytes(b"half a frame")
    assert archive.frame("f0") is None

    store = Store(tmp_path).fill([4])
    assert store.ids() == ["f1", "f2", "f4"]
    assert store.archive.entry("f1") == noteless
    assert bytes_on_disk(store) == store.archive.usage().bytes


def test_a_newer_format_is_refused_by_name(tmp_path):
    archive = Store(tmp_path).fill([0]).archive
    archive.entry("f0").path.with_suffix(".json").write_text('{"format_version": 7}')
    with pytest.raises(InputError, match="format version 7"):
        archive.verdict("f0")
    with closing(sqlite3.connect(archive.folder / "index.sqlite3")) as index:
        index.execute("PRAGMA user_version = 8")
    with pytest.raises(InputError, match="format version 8"):
        archive.usage()
