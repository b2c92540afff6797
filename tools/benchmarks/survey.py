"""`sinterwatch survey` on 1024x768 at 9 Hz, beside only reading or decoding the same recording.

Four pallets are simulated, and repeated by hard links to make ten times as many. Those frames
therefore come from memory. One lap is also read from the disk, as a real recording would be.
Without corners, the survey reads the first eight pallets twice.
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

OPTIONS = Options.of("sim://?pallets=4&period=25")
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
    laps = 2 if quick else 10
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
        corners, palette = f"--corners={OPTIONS.corners}", ("--palette=inferno", "--span=0,1300")
        for source, length in ((folder, minutes), (folder / "laps", laps * minutes)):
            frames, video = source / "frames", source / "video"
            read, decode = _read(READ, frames), _read(DECODE, video)
            _compare(f"{length:.1f} min of frames, from memory", read, _survey(frames))
            _compare("  with corners", read, _survey(frames, corners))
            _compare(f"{length:.1f} min of video", decode, _survey(video))
            _compare("  with a palette", decode, _survey(video, *palette))
        read = _read(READ, _uncached(folder / "frames"))
        survey = _survey(_uncached(folder / "frames"), corners)
        _compare(f"{minutes:.1f} min of frames, from the disk, with corners", read, survey)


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
    show(what, figure, f"<= {TARGET}", ratio <= TARGET)
    cpu = f"{survey.cpu_seconds:.1f} s / {read.cpu_seconds:.1f} s"
    show("    processor time; the survey's memory", f"{cpu}; {survey.megabytes:.0f} MB")
