"""The capture process, and what the daemon sees of it."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import numpy as np
import psutil
import pytest

from sinterwatch.capture import event_queue
from sinterwatch.capture.capture import Capture
from sinterwatch.capture.channel import Checkpoint, Preview, ReplayEnded, StartMessage
from sinterwatch.capture.child import CaptureLoop
from sinterwatch.capture.memory import CaptureMemory, MemoryUpdate
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.files import write_frame
from sinterwatch.frames.frame import FollowedFile, Frame
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Health
from sinterwatch.simulator.source import film
from sinterwatch.sinter.health import HEALTHY
from sinterwatch.sinter.selector import SelectedFrame
from tests.support.broker import WAIT_SECONDS, wait_until
from tests.support.mjpeg import mjpeg_camera
from tests.support.strand import site

NOISE = np.random.default_rng(0).integers(100, 9000, (384, 512), np.uint16)


def capturing(source, **stated):
    return closing(Capture("tail", CaptureSettings(source=str(source), **stated)))


def until(capture, kind, **fields):
    """The events up to the first of this kind with these fields."""
    events, deadline = [], time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if (event := capture.next_event(0.5)) is not None:
            events.append(event)
        if isinstance(event, kind) and all(getattr(event, k) == v for k, v in fields.items()):
            return events
    raise AssertionError(f"no {kind} with {fields} after {events[-3:]}")


def child(parent=None):
    def find():
        children = psutil.Process(parent).children()
        return [each for each in children if "sinterwatch.capture.child" in each.cmdline()]

    return wait_until(find)[0]


@pytest.fixture
def folder(tmp_path):
    for number in range(40):
        np.save(tmp_path / f"{number}.npy", NOISE + np.uint16(number))
    return tmp_path


def numbers(events):
    return [int(e.frame.pixels[0, 0] - NOISE[0, 0]) for e in events if isinstance(e, SelectedFrame)]


def test_a_slow_daemon_gets_every_file_in_order(folder):
    (folder / "7.npy").write_bytes(b"")
    with capturing(folder, fps=0) as capture:
        events = until(capture, SelectedFrame)
        time.sleep(1)
        assert capture.counts.taken < 20
        events += until(capture, ReplayEnded)
    assert numbers(events) == [*range(7), *range(8, 40)]
    at = events.index(Unreadable(str(folder / "7.npy"), "the file is empty; copy it again"))
    assert numbers(events[:at]) == [*range(7)]
    assert [event for event in events if isinstance(event, Health)] == [HEALTHY]
    counts = capture.counts
    assert (counts.taken, counts.dropped, counts.unreadable) == (39, 0, 1)


def test_a_killed_replay_goes_on_with_no_frame_lost_or_repeated(folder):
    with capturing(folder, fps=0) as capture:
        events = until(capture, SelectedFrame)
        child().kill()
        events += until(capture, ReplayEnded)
    assert numbers(events) == [*range(40)]
    ok, fault, ok_again = (event for event in events if isinstance(event, Health))
    assert (fault.condition, "signal 9" in fault.reason, ok_again) == ("no_frames", True, ok)
    assert capture.counts.reconnections == 1


def test_signals_to_the_group_leave_the_process_to_the_daemon(folder):
    with capturing(folder, fps=0) as capture:
        process = child()
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            process.send_signal(stop)
        events = until(capture, ReplayEnded)
    assert [event for event in events if isinstance(event, Health)] == [HEALTHY]
    assert not process.is_running()


def test_even_a_hung_process_dies_with_a_killed_daemon():
    script = (
        "from sinterwatch.capture.capture import Capture, CaptureSettings\n"
        "capture = Capture('tail', CaptureSettings(source='sim://?size=64x48'))\n"
        "print(capture.next_event(90).condition, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as daemon:
        assert daemon.stdout.readline()
        process = child(daemon.pid)
        process.suspend()
        daemon.kill()
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


def test_a_followed_folder_that_falls_silent_is_a_fault_until_frames_come(tmp_path):
    with capturing(tmp_path, at_end="follow", timeout_seconds=1) as capture:
        until(capture, Health, condition="no_frames")
        np.save(tmp_path / "a.npy", NOISE)
        assert HEALTHY in until(capture, SelectedFrame)
        assert "no frame from" in until(capture, Health, condition="no_frames")[-1].reason


def remembering(memory, source, **stated):
    return closing(Capture("tail", CaptureSettings(source=str(source), **stated), memory))


def remember(memory, events):
    for event in events:
        if isinstance(event, MemoryUpdate):
            memory.apply(event)
        elif isinstance(event, SelectedFrame):
            memory.apply(MemoryUpdate.for_verdict(event))


def test_a_followed_film_gives_each_pallet_once_through_a_kill_and_a_restart(tmp_path):
    for number, frame in enumerate(film(site("pallets=4&fps=3&states=normal&doubles=0"))):
        dated = utc_now().replace(year=2020, minute=0, second=0, microsecond=0)
        frame = replace(frame, time=dated + timedelta(seconds=frame.clock), simulated=False)
        write_frame(frame, tmp_path / f"{number}.frame")
    memory, stated = CaptureMemory(), {"at_end": "follow", "select": "key-frame"}
    with remembering(memory, tmp_path, **stated) as capture:
        events = until(capture, SelectedFrame)
        child().kill()
        events += until(capture, SelectedFrame)
    remember(memory, events)
    with remembering(memory, tmp_path, **stated) as capture:
        events += until(capture, SelectedFrame)
    keys = [event.frame for event in events if isinstance(event, SelectedFrame)]
    assert np.diff([key.time.timestamp() for key in keys]) == pytest.approx([20, 20], abs=8)
    assert all(key.followed.is_old for key in keys)
    assert HEALTHY not in events


def test_a_followed_film_loses_no_pallet_wherever_the_daemon_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("sinterwatch.capture.child.MAX_UNSAVED_FILES", 9)
    settings = CaptureSettings(source=str(tmp_path), at_end="follow", select="key-frame")
    options = site("pallets=2&fps=2&period=40&states=normal&doubles=0")
    frames = [
        replace(frame, followed=FollowedFile(number, frame.time, is_old=True))
        for number, frame in enumerate(film(options))
    ]

    def play(memory):
        loop = CaptureLoop(None, StartMessage(settings, Checkpoint(), memory, False, 0))
        return [e for f in frames if f.followed.id not in memory.files for e in loop._see(f)]

    def keys(events):
        return [event.frame.clock for event in events if isinstance(event, SelectedFrame)]

    memory = CaptureMemory()
    events = play(memory)
    assert len(keys(events)) == 2
    assert any(isinstance(event, MemoryUpdate) and event.files_done for event in events)
    for committed, event in enumerate(events, start=1):
        remember(memory, [event])
        assert keys(events[:committed] + play(memory)) == pytest.approx(keys(events), abs=3)


def test_clean_faces_are_kept_until_the_camera_measures_otherwise():
    memory, source = CaptureMemory(), "sim://?size=160x120&speed=40&fps=4&states=normal"
    with remembering(memory, source) as capture:
        remember(memory, until(capture, SelectedFrame) + until(capture, SelectedFrame))
    for stated, kept in [
        ({"timeout_seconds": 9}, True),
        ({"emissivity": 0.5}, False),
        ({"health": {"fouling_share": 0}}, False),
    ]:
        after = memory.copy()
        after.apply(memory.update_for(CaptureSettings(source=source, **stated)))
        assert bool(after.faces) == kept


def test_a_stopped_strand_reaches_the_frame_selector():
    source = "sim://?size=64x48&speed=40&fps=4&faults=stop:0"
    with capturing(source, health={"no_discharge_seconds": 10}) as capture:
        until(capture, Health, condition="no_discharge")
        capture.set_strand_stopped(True)
        until(capture, Health, condition="ok")


@pytest.fixture
def mjpeg_url():
    with mjpeg_camera() as url:
        yield url


def test_a_live_camera_skips_frames_for_a_slow_daemon_and_a_hung_process_is_replaced(mjpeg_url):
    with capturing(mjpeg_url, select="every-frame", timeout_seconds=2) as capture:
        preview = until(capture, Preview)[-1].frame
        assert preview.pixels.shape == (40, 367, 3)
        assert preview.pixels.mean(axis=(0, 1)) == pytest.approx([180, 30, 30], abs=5)
        dozed_off, taken = time.monotonic(), capture.counts.taken
        wait_until(lambda: capture.counts.taken > taken + 50)
        assert until(capture, SelectedFrame)[-1].frame.clock > dozed_off + 0.5
        assert capture.counts.dropped > 20

        hung = child()
        assert "s3cret" not in str([hung.cmdline(), hung.environ()])
        hung.suspend()
        assert "s3cret" not in until(capture, Health, condition="no_frames")[-1].reason
        until(capture, SelectedFrame)
        assert not hung.is_running()


@pytest.mark.parametrize(("every_frame", "kept"), [(True, [17, 18, 19]), (False, [*range(4, 20)])])
def test_a_backlog_loses_only_old_frames_and_previews(monkeypatch, every_frame, kept):
    queue = event_queue.EventQueue(lossless=False, every_frame=every_frame)
    queue.put(HEALTHY)
    for number in range(20):
        monkeypatch.setattr(event_queue.time, "monotonic", lambda n=number: 100 + n / 5)
        frame = Frame(NOISE + np.uint16(number), "counts", utc_now())
        queue.put(SelectedFrame(frame, HEALTHY, None))
        queue.put(Preview(frame))
    monkeypatch.undo()
    events = list(iter(lambda: queue.get(0), None))
    assert (events[0], numbers(events), events[-1]) == (HEALTHY, kept, Preview(frame))
    assert (len(events), queue.dropped) == (len(kept) + 2, 20 - len(kept))
