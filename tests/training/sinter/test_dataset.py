"""Image folders as plants keep them, and splits that do not leak."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames
from sinterwatch.simulator.faces import write_labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter import summaries
from sinterwatch.training.sinter.dataset import read_dataset
from sinterwatch.training.sinter.splits import disjoint_folds, hold_out, stable_sample
from tests.support.faces import picture_folder

NAMES = ["good/1.png", "good/2.png", "good/3.png", "bad/4.png", "bad/5.png", "bad/6.png"]
INDEX = "file,group\n" + "".join(f"{n},{g}\n" for n, g in zip(NAMES, "abbbcc", strict=True))
GROUPED = [["bad/4.png", "good/2.png", "good/3.png"], ["bad/5.png", "bad/6.png"], ["good/1.png"]]


def read(folder, encoding=None):
    return read_dataset(folder, FaceSettings(), encoding)


def names_by(dataset, keys):
    names = np.array([example.name for example in dataset.examples])
    return sorted(sorted(names[keys == key].tolist()) for key in set(keys))


@pytest.fixture
def folder(tmp_path):
    return picture_folder(tmp_path, NAMES)


def test_what_other_programs_leave_behind_changes_nothing(folder):
    clean = read(folder)
    picture_folder(folder, [".Trash/a.png", "good/.hidden.png", "good/@eaDir/1.png"])
    for name in ("Thumbs.db", "good/Thumbs.db", "bad/desktop.ini", "bad/._4.png", "good/notes.txt"):
        (folder / name).write_text("not a picture")
    cluttered = read(folder)
    assert cluttered.examples == clean.examples
    assert not cluttered.notices


def test_upper_case_endings_day_folders_and_mixed_sizes_are_read(tmp_path):
    picture_folder(tmp_path, ["good/2026-01-05/A.JPG", "good/2026/01/06/a.Png"])
    picture_folder(tmp_path, ["过烧/b.TIF", "过烧/c.BMP"], size=(90, 20))
    dataset = read(tmp_path)
    assert dataset.frames_of(["good", "过烧"]) == {"good": 2, "过烧": 2}
    assert not dataset.notices


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_a_truncated_file_is_named_and_left_out(folder, ending):
    path = picture_folder(folder, [f"bad/cut.{ending}"], (80, 80)) / f"bad/cut.{ending}"
    path.write_bytes(path.read_bytes()[:3000])
    dataset = read(folder)
    assert len(dataset.examples) == len(NAMES)
    assert f"cut.{ending}: the picture is incomplete" in dataset.notices[0]


def test_duplicates_count_once_and_conflicts_not_at_all(folder):
    shutil.copy(folder / "good/1.png", folder / "good/1 - Copy.png")
    shutil.copy(folder / "good/2.png", folder / "bad/2.png")
    dataset = read(folder)
    assert dataset.frames_of(["good", "bad"]) == {"good": 2, "bad": 3}
    duplicates, conflicts = dataset.notices
    assert "duplicates" in duplicates and "good/1 - Copy.png" in duplicates
    assert "Conflicting" in conflicts and "bad/2.png = good/2.png" in conflicts


def test_an_empty_class_and_a_frame_in_no_class_are_reported(folder):
    (folder / "over").mkdir()
    picture_folder(folder, ["loose.bmp"], (8, 8))
    notices = " ".join(read(folder).notices)
    assert "absent: over" in notices and "left out: loose.bmp" in notices


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.png"], "no frames in sub-folders"),
        (["Unknown/1.png"], "cannot be a class"),
        (["good/1.png", "Good/2.png"], "two letter cases"),
        (["2026-01-05/good/1.png"], "is a day, not a class"),
    ],
)
def test_a_folder_in_the_wrong_shape_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read(picture_folder(tmp_path, names))


@pytest.mark.parametrize(
    "saved",
    [
        INDEX.encode(),
        INDEX.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        INDEX.replace(",", "\t").encode("utf-16"),
        INDEX.replace("file,group", " File , GROUP").replace(".png", ".PNG ").encode(),
        INDEX.replace("good/", "D:\\frames\\good\\").replace("bad/", "").encode(),
        f"Labels of week 2,\n,\n{INDEX},\n".encode(),
    ],
    ids=["clean", "semicolons", "utf-16", "case-and-spaces", "other-paths", "title"],
)
def test_the_index_groups_frames_across_classes(folder, saved):
    (folder / "Index.CSV").write_bytes(saved)
    dataset = read(folder)
    assert names_by(dataset, dataset.groups) == GROUPED
    assert not dataset.notices


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (INDEX.replace("group", "day"), "group"),
        (INDEX + "good/1.png,c\n", "row 8: good/1.png is in two groups"),
        ("file,group\nelsewhere.png,a\n", "gives no group to any frame"),
    ],
)
def test_an_index_that_cannot_be_followed_is_refused(folder, index, cause):
    (folder / "index.csv").write_text(index)
    with pytest.raises(InputError, match=cause):
        read(folder)


def test_frames_that_the_index_misses_are_reported(folder):
    (folder / "index.csv").write_text(INDEX.replace("good/1", "good/7"))
    strays, unlisted = read(folder).notices
    assert "row 2, good/7.png" in strays and unlisted.endswith("good/1.png")


def test_without_an_index_close_times_or_numbers_make_an_episode(tmp_path):
    episodes = [
        ["a/2026-01-05 10.00.00.png", "a/2026-01-05 10.20.00.png", "a/2026-01-05 10.40.00.png"],
        ["a/2026-01-05 15.00.00.png"],
        ["b/img10.png", "b/img11.png", "b/img9.png"],
        ["b/img500.png", "b/img501.png"],
    ]
    dataset = read(picture_folder(tmp_path, [name for names in episodes for name in names]))
    assert names_by(dataset, dataset.episodes) == episodes


@pytest.mark.parametrize(("minutes_apart", "episodes"), [(1, 1), (25, 1), (29, 2), (45, 10)])
def test_groups_are_only_as_independent_as_their_times(tmp_path, minutes_apart, episodes):
    times = [
        datetime(2026, 1, 5, 6, tzinfo=UTC) + timedelta(minutes=n * minutes_apart)
        for n in range(10)
    ]
    names = [f"a/{time:%Y-%m-%d %H.%M.%S}.png" for time in times]
    index = "".join(f"{name},run-{number}\n" for number, name in enumerate(names))
    (picture_folder(tmp_path, names) / "index.csv").write_text(f"file,group\n{index}")
    dataset = read(tmp_path)
    assert (len(set(dataset.groups)), dataset.episodes_of(["a"])) == (10, {"a": episodes})


def test_one_long_run_is_held_out_in_blocks_and_counts_as_one_episode(tmp_path):
    dataset = read(picture_folder(tmp_path, [f"{'ab'[n // 20]}/{n}.png" for n in range(40)]))
    assert dataset.episodes_of(["a", "b"]) == {"a": 1, "b": 1}
    assert (np.arange(0, 40, 4) == dataset.groups.reshape(10, 4).T).all()
    _, scored = hold_out(dataset.labels, dataset.groups, seed=0)
    assert set(dataset.labels[scored]) == {"a", "b"}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=1), st.integers(0, 9))
def test_folds_never_divide_a_group_and_always_train_on_every_class(frames, seed):
    labels, groups = np.array(frames).T
    for fit, scored in disjoint_folds(labels, groups, 4, seed):
        assert len(scored) and len(fit) + len(scored) == len(frames)
        assert not set(groups[fit]) & set(groups[scored])
        assert set(labels[fit]) == set(labels)


def test_a_sample_keeps_rare_classes_and_hardly_changes_with_a_new_frame():
    labels = np.array(["rare"] * 5 + ["common"] * 96)
    digests = np.random.default_rng(0).permutation(101)
    before, after = (set(stable_sample(labels[:n], digests[:n], 30)) for n in (100, 101))
    assert len(before) == 30 and before >= set(range(5))
    assert len(after - before) <= 1


def test_a_name_that_is_not_utf8_can_be_stored_in_a_notice(tmp_path):
    (folder := tmp_path / "normal").mkdir()
    name = os.fsdecode("正常".encode("gbk"))
    for copy in ("1", "2"):
        np.save(folder / f"{name}{copy}.npy", np.arange(24.0).reshape(4, 6))
    (folder / f"{name}.png").touch()
    notices = "".join(read_dataset(tmp_path, FaceSettings()).notices).encode()
    assert notices.count(rb"normal/\xd5\xfd\xb3\xa3") == 3


def test_an_unchanged_file_is_read_once_and_a_changed_one_again(tmp_path, monkeypatch):
    write_labelled_faces(tmp_path, 3, 1, Options.of("sim://?size=160x120"))
    first, second, _ = find_frames(tmp_path)
    read, read_frame = [], summaries.read_frame
    monkeypatch.setattr(summaries, "read_frame", lambda p, u: read.append(p) or read_frame(p, u))
    monkeypatch.setattr(summaries, "MIN_AGE_SECONDS", 0)
    cold = read_dataset(tmp_path, DEFAULT_FACE).examples
    assert read_dataset(tmp_path, DEFAULT_FACE).examples == cold and len(read) == 3
    assert read_dataset(tmp_path, FaceSettings()).examples != cold

    before = first.stat()
    first.write_bytes(second.read_bytes())
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    digests = {example.digest for example in read_dataset(tmp_path, DEFAULT_FACE).examples}
    assert cold[0].digest not in digests and read[6:] == [first]
