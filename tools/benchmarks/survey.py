"""`sinterwatch survey` on 1024x768 at 9 Hz, beside only reading or decoding the same recording.

Four minutes are simulated, and repeated by hard links to make an hour. The frames of that hour
therefore come from memory. One lap is also read from the disk, as a real hour's 51 GB would be.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2

from sinterwatch.frames.files import write_frame
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.source import film
from tools.benchmarks._common import show

OPTIONS = Options.of("sim://?pallets=9&period=25")
TARGET = 1.3
READ = """
import sys
from sinterwatch.frames.files import find_frames, read_frame
for path in find_frames(sys.argv[1]): read_frame(path)
"""
DECODE = """
import sys, pathlib, cv2
for path in pathlib.Path(sys.argv[1]).rglob("*.mp4"):
    video = cv2.VideoCapture(str(path))
    while video.read()[0]: pass
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(quick: bool) -> None:
    laps = 2 if quick else 15
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # A child's peak memory starts at its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            minutes = pool.submit(_record, folder).result() / 60
        for kind in ("frames", "video"):
            for lap in range(laps):
                shutil.copytree(
                    folder / kind, folder / "laps" / kind / str(lap), copy_function=os.link
                )
        frames, video = folder / "laps" / "frames", folder / "laps" / "video"
        length = f"{laps * minutes:.0f} min"

        long, short = _survey(frames), _survey(folder / "frames")
        _compare(f"{length} of frames, from memory", _read(READ, frames), long)
        memory = f"{short.megabytes:.0f} MB, {long.megabytes:.0f} MB"
        is_flat = long.megabytes < 1.1 * short.megabytes
        show(f"  memory for {minutes:.0f} min and {length}", memory, "flat", is_flat)
        read = _read(READ, _uncached(folder / "frames"))
        survey = _survey(_uncached(folder / "frames"), f"--corners={OPTIONS.corners}")
        _compare(f"{minutes:.0f} min of frames, from the disk, with corners", read, survey)

        decode = _read(DECODE, video)
        _compare(f"{length} of video", decode, _survey(video))
        _compare("  with a palette", decode, _survey(video, "--palette=inferno", "--span=0,1300"))


def _record(folder: Path) -> float:
    for kind in ("frames", "video"):
        (folder / kind).mkdir()
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(folder / "video" / "a.mp4"), codec, OPTIONS.fps, OPTIONS.size)
    for number, frame in enumerate(film(OPTIONS)):
        write_frame(frame, folder / "frames" / f"{number}.frame")
        levels = cv2.convertScaleAbs(frame.in_unit(frame.pixels), alpha=255 / 1300)
        video.write(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO))
    video.release()
    return frame.clock


def _uncached(folder: Path) -> Path:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return folder


def _read(script: str, source: Path) -> Cost:
    return _cost("-c", script, str(source))


def _survey(source: Path, *options: str) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return _cost("-m", "sinterwatch", "survey", str(source), "--out", out, *options)


def _cost(*arguments: str) -> Cost:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, *arguments], stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _compare(what: str, read: Cost, survey: Cost) -> None:
    ratio = survey.seconds / read.seconds
    figure = f"{survey.seconds:.1f} s / {read.seconds:.1f} s = {ratio:.2f}"
    show(f"{what}", figure, f"<= {TARGET}", ratio <= TARGET)
    show("  processor time", f"{survey.cpu_seconds:.1f} s / {read.cpu_seconds:.1f} s")
