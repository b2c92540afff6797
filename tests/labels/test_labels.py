import csv
import multiprocessing
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.disk.names import folder_name
from sinterwatch.errors import InputError
from sinterwatch.labels.export import export, labelled_frames
from sinterwatch.labels.queue import suggest
from sinterwatch.labels.store import Labels
from sinterwatch.messages.envelope import utc_now
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.dataset import read_dataset
from tests.support.archives import Store, at, small_frame


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path).fill(range(5))


def test_a_label_keeps_who_gave_it_when_and_where(store, tmp_path):
    before = utc_now()
    store.labels.add("f1", "over", user="shift-a")
    for database in tmp_path.rglob("*.sqlite3"):
        database.unlink()
    label = Labels(tmp_path).get("f1")
    assert (label.name, label.camera, label.user, label.origin) == (
        "over",
        "strand",
        "shift-a",
        "page",
    )
    assert before <= label.time <= utc_now()


def test_a_range_leaves_labels_given_by_eye_and_later_frames_alone(store):
    store.labels.add("f1", "over", user="operator")
    assert store.labels.add_range("strand", at(0), at(60), "normal", user="operator") == 4
    assert store.labels.add_range("strand", at(3), at(4), "under", user="operator") == 1
    names = ["normal", "over", "normal", "under", "normal"]
    assert store.fill([5]).names() == {f"f{n}": name for n, name in enumerate(names)}


@pytest.mark.parametrize("quality", ["camera_fault", "strand_stopped"])
def test_a_spoiled_frame_is_labelled_only_by_someone_who_opens_it(store, quality):
    store.keep("spoiled", small_frame(2.5), quality=quality)
    assert store.labels.add_range("strand", at(0), at(60), "normal", user="operator") == 5
    assert suggest(store.labels, "strand") == []
    store.labels.add("spoiled", "over", user="operator")
    assert store.names()["spoiled"] == "over"


def test_undo_takes_back_only_that_users_steps_one_by_one(store):
    store.labels.add("f0", "normal", user="shift-a")
    store.labels.add("f0", "over", user="shift-a")
    store.labels.skip("f1", user="shift-a")
    store.labels.add("f2", "under", user="shift-b")
    assert store.labels.undo("strand", user="shift-a").frames == ["f1"]
    assert store.labels.skipped("strand") == []
    assert store.labels.undo("strand", user="shift-a").frames == ["f0"]
    assert store.names() == {"f0": "normal", "f2": "under"}
    assert store.labels.undo("second", user="shift-a") is None


STEPS = st.tuples(
    st.sampled_from(["label", "range", "skip", "undo"]),
    st.integers(0, 2),
    st.sampled_from(["normal", "over"]),
    st.sampled_from(["shift-a", "shift-b"]),
)


@pytest.fixture(scope="module")
def shared_state(tmp_path_factory):
    Store(folder := tmp_path_factory.mktemp("state")).fill(range(4))
    return folder


@given(st.lists(STEPS, max_size=8))
def test_a_running_reader_agrees_with_a_new_one_and_undo_restores(shared_state, steps):
    (shared_state / "labels.jsonl").unlink(missing_ok=True)
    labels = Labels(shared_state)
    for action, minute, name, user in steps:
        before = labels.current()
        if action == "undo":
            labels.undo("strand", user=user)
        elif action == "skip":
            labels.skip(f"f{minute}", user=user)
        elif action == "range":
            labels.add_range("strand", at(minute), at(minute + 2), name, user=user)
        else:
            seen = before[f"f{minute}"].name if f"f{minute}" in before else None
            if labels.relabel("strand", {f"f{minute}": seen}, name, user=user).changed:
                labels.undo("strand", user=user)
            assert labels.current() == before
            labels.add(f"f{minute}", name, user=user)
        fresh = Labels(shared_state)
        assert fresh.current() == labels.current()
        assert fresh.skipped("strand") == labels.skipped("strand")


def label_what_is_there(state_dir, user):
    labels, given = Labels(state_dir), []
    while len(given) < 10:
        oldest = [e.id for e in labels.archive.entries("strand") if not labels.get(e.id)][:1]
        try:
            labels.add("".join(oldest), "normal", user=user)
            given += oldest
        except InputError:
            pass  # pruned first
    return given


def test_two_labellers_and_the_pruner_at_once_lose_nothing(tmp_path):
    store = Store(tmp_path, max_frames=24).fill(range(24))
    with multiprocessing.get_context("spawn").Pool(2) as labellers:
        work = labellers.starmap_async(label_what_is_there, [(tmp_path, "a"), (tmp_path, "b")])
        minute = 24
        while not work.ready():
            store.fill([minute := minute + 1])
            work.wait(0.01)
    given = {frame for frames in work.get() for frame in frames}
    assert len((tmp_path / "labels.jsonl").read_text().splitlines()) == len(given) >= 10
    assert set(store.names()) == given <= set(store.ids())


@pytest.mark.parametrize(("cut", "kept"), [(1, ["f0", "f1"]), (30, ["f0"])])
def test_a_last_line_cut_short_harms_no_other(store, tmp_path, cut, kept):
    for frame in ("f0", "f1"):
        store.labels.add(frame, "normal", user="operator")
    file = tmp_path / "labels.jsonl"
    file.write_bytes(file.read_bytes()[:-cut])
    assert list(store.labels.current()) == kept
    store.labels.add("f2", "over", user="operator")
    assert list(Labels(tmp_path).current()) == [*kept, "f2"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("{oops\n", "line 2 .* damaged"), ('{"format_version": 2}\n', "format version 2")],
)
def test_an_unreadable_line_is_named_and_never_written_over(store, tmp_path, line, complaint):
    store.labels.add("f0", "normal", user="operator")
    file = tmp_path / "labels.jsonl"
    file.write_text(text := file.read_text() + line)
    with pytest.raises(InputError, match=complaint):
        store.labels.add("f1", "over", user="operator")
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["", "  ", "Unknown", "a\0b", "\ud800", "x" * 300, "/" * 90])
def test_a_name_that_cannot_be_a_class_is_refused(store, name):
    with pytest.raises(InputError):
        store.labels.add("f0", name, user="operator")
    assert store.names() == {}


def test_another_spelling_of_a_class_is_that_class(store):
    store.labels.add("f0", "cold lane", user="operator")
    store.labels.add("f1", " Cold  Lane ", user="operator")
    assert store.labels.counts("strand") == {"cold lane": 2}


def test_a_pruned_frame_or_a_backward_range_is_refused(store):
    with pytest.raises(InputError, match="no longer in the archive"):
        store.labels.add("f9", "normal", user="operator")
    with pytest.raises(InputError, match="must end after"):
        store.labels.add_range("strand", at(2), at(1), "normal", user="operator")


@given(st.text(min_size=1))
def test_any_text_is_one_visible_folder(text):
    name = folder_name(text)
    assert "/" not in name and "\0" not in name and not name.startswith(".")
    assert unquote(name) == text


def test_training_reads_the_export_with_its_names_and_groups(tmp_path):
    names = ["../up", "<b>欠烧</b>", "=1+1", "50%25", "__x", "index.csv", "lost+found"]
    minutes = [60 * hour + minute for hour in range(14) for minute in (0, 30)]
    store = Store(tmp_path / "state").fill([*minutes, 1])
    for place, minute in enumerate(minutes):
        store.labels.add(f"f{minute}", names[place % len(names)], user="@operator")
    export(labelled_frames(store.labels, "strand"), tmp_path / "out")

    dataset = read_dataset(tmp_path / "out", FaceSettings())
    assert dataset.notices == []
    assert {e.time: e.label for e in dataset.examples} == {
        at(minute): names[place % len(names)] for place, minute in enumerate(minutes)
    }
    hours = [example.time.hour for example in dataset.examples]
    assert len(set(zip(hours, dataset.groups, strict=True))) == len(set(dataset.groups)) == 14
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "state"]
    with (tmp_path / "out" / "index.csv").open(encoding="utf-8-sig") as index:
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(index) for cell in row)
    with pytest.raises(InputError, match="choose a new folder"):
        export(labelled_frames(store.labels, "strand"), tmp_path / "out")
