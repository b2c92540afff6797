from datetime import UTC, datetime
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources import follow, pace
from sinterwatch.frames.sources.base import Gap, Unreadable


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
    with pytest.raises(InputError, match="holds no frames"):
        list(play(tmp_path))


class Following:
    """A follower on a clock that moves only when it sleeps."""

    def __init__(self, folder, monkeypatch, **stated):
        self.now = 0.0
        self.time = datetime.now(UTC).timestamp
        monkeypatch.setattr(follow, "time", self)
        settings = SourceSettings(source=str(folder), at_end="follow", **stated)
        self._items = open_source(settings).frames()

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
    assert following.during(60) == [
        Unreadable(str(tmp_path / "3.csv"), "it stops after 3 of 4 rows")
    ]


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


def test_a_video_that_breaks_off_says_so(video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    *frames, last = play(video)
    assert len(frames) > 10
    assert "breaks off" in last.cause
    video.write_text("no video")
    with pytest.raises(InputError, match="not a video"):
        list(play(video))
