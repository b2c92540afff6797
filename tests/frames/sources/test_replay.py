import os
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources import follow, pace
from sinterwatch.frames.sources.base import Gap
from sinterwatch.frames.sources.follow import FolderProgress


def play(source, after=None, **stated):
    settings = SourceSettings(source=str(source), **{"fps": 0} | stated)
    return (item for item in open_source(settings, after).frames() if not isinstance(item, Gap))


def save(path, count):
    np.save(path, np.full((4, 6), count, np.uint16))


def test_a_loop_goes_round_with_a_clock_that_only_advances(tmp_path):
    for count in (10, 9):
        save(tmp_path / f"{count}.npy", count)
    frames = list(islice(play(tmp_path, at_end="loop", fps=500), 5))
    assert [frame.pixels[0, 0] for frame in frames] == [9, 10, 9, 10, 9]
    assert [frame.clock for frame in frames] == pytest.approx(np.arange(5) / 500)


def test_the_clock_follows_the_frames_own_times(tmp_path):
    for name in ("120000_a", "120000_b", "120001_a", "120031_a"):
        save(tmp_path / f"20260304_{name}.npy", 1)
    assert [frame.clock for frame in play(tmp_path)] == pytest.approx([0, 1 / 9, 1, 31], abs=1e-5)


def test_an_earlier_recording_after_a_later_one_starts_with_a_break(tmp_path):
    for name in ("friday_20260306_120000", "monday_20260302_120000", "monday_20260302_120001"):
        save(tmp_path / f"{name}.npy", 1)
    assert [frame.clock for frame in play(tmp_path)] == pytest.approx([0, 5, 6])


def test_counts_in_files_are_calibrated_by_config(tmp_path):
    save(tmp_path / "a.npy", 20_000)
    (frame,) = play(tmp_path, calibration={"scale": 0.05, "offset": -50}, emissivity=0.9)
    assert (frame.unit, frame.camera.emissivity) == ("celsius", 0.9)
    assert frame.in_unit(frame.pixels)[0, 0] == pytest.approx(950)


def test_the_pace_makes_up_for_a_hiccup_but_not_for_a_hold_up(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pace, "time", clock)
    ten_a_second, times = pace.Pace(10), []
    for work in (0, 0.25, 0, 0, 9, 0, 0, 0):
        clock.sleep(work)
        ten_a_second.wait()
        times.append(clock.now)
    assert times == pytest.approx([0, 0.25, 0.25, 0.3, 9.3, 9.3, 9.3, 9.35])


def test_a_folder_without_frames_says_so(tmp_path):
    with pytest.raises(InputError, match="contains no frames"):
        list(play(tmp_path))


class Following:
    """A follower on a clock that moves only when it sleeps."""

    def __init__(self, folder, monkeypatch, progress=None, **stated):
        self.now, self._began = 0.0, datetime.now(UTC).timestamp()
        monkeypatch.setattr(follow, "time", self)
        settings = SourceSettings(source=str(folder), at_end="follow", **stated)
        self._items = open_source(settings, progress=progress).frames()

    def time(self):
        return self._began + self.now

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def during(self, seconds):
        until, items = self.now + seconds, []
        while self.now < until:
            items.append(next(self._items))
        return [item for item in items if not isinstance(item, Gap)]


def test_a_half_written_file_is_taken_once_and_only_when_whole(tmp_path, monkeypatch):
    following = Following(tmp_path, monkeypatch)
    picture = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    data = cv2.imencode(".jpg", picture)[1].tobytes()
    (tmp_path / "day").mkdir()
    for size in (0, 10, len(data) // 2):
        (tmp_path / "day/a.jpg").write_bytes(data[:size])
        assert following.during(5) == []
    (tmp_path / "day/a.jpg").write_bytes(data)
    assert [type(item) for item in following.during(60)] == [Frame]


def test_a_table_that_pauses_between_rows_is_not_taken_for_whole(tmp_path, monkeypatch):
    following = Following(tmp_path, monkeypatch)
    row = "20.5,21.5,22.5\n"
    for name in ("1.csv", "2.csv"):
        (tmp_path / name).write_text(row * 2)
        assert following.during(5) == []
        (tmp_path / name).write_text(row * 4)
        assert [frame.pixels.shape for frame in following.during(12)] == [(4, 3)]
    (tmp_path / "3.csv").write_text(row * 3)
    (short,) = following.during(60)
    assert (short.path, short.cause) == (str(tmp_path / "3.csv"), "the file ends after 3 of 4 rows")


def test_a_file_with_its_size_reserved_is_not_taken(tmp_path, monkeypatch):
    following = Following(tmp_path, monkeypatch)
    save(path := tmp_path / "a.npy", 7)
    whole = path.read_bytes()
    path.write_bytes(whole[:-20] + bytes(20))
    assert following.during(5) == []


@pytest.mark.parametrize(("only_new", "expected"), [(False, [1, 3, 2]), (True, [3, 2])])
def test_late_and_overwritten_files_are_new(tmp_path, monkeypatch, only_new, expected):
    save(tmp_path / "b.npy", 1)
    following = Following(tmp_path, monkeypatch, only_new=only_new)
    frames = following.during(3)
    np.save(tmp_path / "b.npy", np.full((4, 6), 2, np.int32))
    save(tmp_path / "a.npy", 3)
    (tmp_path / "notes.txt").write_text("window cleaned")
    assert [frame.pixels[0, 0] for frame in frames + following.during(60)] == expected


def save_dated(path, seconds):
    save(path, 1)
    os.utime(path, (seconds, seconds))


def old_ones(items):
    return {Path(item.path).stem: item.followed.is_old for item in items}


@pytest.mark.parametrize("only_new", [False, True])
def test_a_share_that_mounts_late_or_drops_out_gives_no_file_twice(tmp_path, monkeypatch, only_new):
    share, away, progress = tmp_path / "share", tmp_path / "away", FolderProgress()
    share.mkdir()
    away.mkdir()

    def swap():
        share.rename(tmp_path / "both")
        away.rename(share)
        (tmp_path / "both").rename(away)

    following = Following(share, monkeypatch, progress, only_new=only_new)
    save_dated(away / "before.npy", following.time() - 3600)
    assert following.during(5) == []
    swap()
    save(share / "live.npy", 1)
    expected = {"live": False} | ({} if only_new else {"before": True})
    assert list(old_ones(following.during(5)).items()) == list(expected.items())
    for _ in range(2):
        swap()
        assert following.during(5) == []

    save_dated(share / "downtime.npy", following.time() - 600)
    again = Following(share.rename(tmp_path / "moved"), monkeypatch, progress, only_new=only_new)
    assert old_ones(again.during(5)) == {"downtime": True}


def test_a_file_is_old_by_either_of_its_dates_or_behind_a_newer_one(tmp_path, monkeypatch):
    following = Following(tmp_path, monkeypatch)
    save(tmp_path / "20200102T030405Z.npy", 1)
    save_dated(tmp_path / "a.npy", following.time() - 50)
    save_dated(tmp_path / "b.npy", following.time() - 1)
    save_dated(tmp_path / "c.npy", following.time() - 50)
    save_dated(tmp_path / "future.npy", following.time() + 3600)
    (tmp_path / "broken.png").touch()
    os.utime(tmp_path / "broken.png", (0, 0))
    named, *others = items = following.during(15)
    assert [name for name, old in old_ones(items).items() if not old] == ["a", "b"]
    assert named.followed.time == datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert max(item.followed.time.timestamp() for item in others) <= following.time()
    assert len(items) == 6


@pytest.mark.parametrize("error", [-8 * 3600, 8 * 3600])
def test_a_wrong_clock_is_learnt_but_a_backlog_is_no_wrong_clock(tmp_path, monkeypatch, error):
    following, items = Following(tmp_path, monkeypatch), []
    for number in range(30):  # pallets that are sent ten times as fast as they fell
        save_dated(tmp_path / f"{number}.npy", following.time() - 9000 + 27 * number)
        items += following.during(3)
    assert [item.followed.is_old for item in items] == [True] * 30
    for number, old in enumerate([True, True, False, False]):
        save_dated(tmp_path / f"new{number}.npy", following.time() + error)
        assert old_ones(following.during(31)) == {f"new{number}": old}


def test_only_files_that_are_long_gone_are_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(follow, "MAX_ABSENT_FILES", 2)
    progress = FolderProgress()
    following = Following(tmp_path, monkeypatch, progress)
    save(tmp_path / "stays.npy", 1)
    taken = following.during(2)
    for number in range(8):
        save_dated(tmp_path / "latest.npy", following.time() + number)
        taken += following.during(2)
    assert len(taken) == 9
    assert list(progress.done) == [item.followed.id for item in (taken[0], *taken[-3:])]


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "tail 2026-03-04T12-00-00Z.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for number in range(60):
        picture = np.random.default_rng(number).integers(0, 9, (48, 64, 3), np.uint8)
        writer.write(picture + np.uint8([0, 0, 4 * number]))
    writer.release()
    return path


def test_a_video_keeps_its_order_colours_and_time(video):
    frames = list(islice(play(video, at_end="loop"), 62))
    reds = [frame.pixels[..., 0].mean() - 4 for frame in frames]
    assert reds == pytest.approx([*range(0, 240, 4), 0, 4], abs=3)
    assert [frame.clock for frame in frames] == pytest.approx(np.arange(62) / 10)
    assert frames[20].time == datetime(2026, 3, 4, 12, 0, 2, tzinfo=UTC)
    assert [frame.path for frame in play(video, after=frames[58].path)] == [f"{video}#60"]


def test_a_video_may_have_a_name_that_is_not_utf8(video):
    renamed = video.rename(video.with_name(os.fsdecode("机尾.avi".encode("gbk"))))
    assert len(list(play(renamed))) == 60


def test_a_video_that_breaks_off_says_so(video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    *frames, last = play(video)
    assert len(frames) > 10
    assert "ends early" in last.cause
    video.write_text("no video")
    with pytest.raises(InputError, match="not a video"):
        list(play(video))
