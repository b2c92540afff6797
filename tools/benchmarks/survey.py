"""`sinterwatch survey` on 1024x768 at 9 Hz, beside only reading or decoding the same recording.

A few minutes are simulated, and then repeated by hard links. An hour's figure is the line through
the times of one lap and of several, so it includes the start and the first look at the corners.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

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
    laps = 2 if quick else 4
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        lap_seconds = _record(folder)
        in_an_hour = (3600 / lap_seconds - 1) / (laps - 1)
        for kind, plain, options in (
            ("frames", READ, []),
            ("video", DECODE, []),
            ("video", DECODE, ["--palette=inferno", "--span=0,1300"]),
        ):
            one, many = folder / kind, folder / f"{kind}-laps"
            for lap in range(laps if not many.exists() else 0):
                shutil.copytree(one, many / str(lap), copy_function=os.link)
            costs = np.array([[_read(plain, s), _survey(s, options)] for s in (one, many)])
            read, survey = (Cost(*each) for each in costs[0] + in_an_hour * (costs[1] - costs[0]))
            _compare(f"an hour of {kind}{' with a palette' if options else ''}", read, survey)
            short, long = costs[:, 1, 2]
            lengths = f"{lap_seconds / 60:.0f} and {laps * lap_seconds / 60:.0f} min"
            show(
                f"  memory for {lengths}", f"{short:.0f}, {long:.0f} MB", "flat", long < 1.1 * short
            )
        # An hour of frames is 51 GB, so in practice it comes from the disk and not from memory.
        corners = [f"--corners={OPTIONS.corners}"]
        read = _read(READ, _uncached(folder / "frames"))
        _compare(
            "one lap of frames from the disk, corners given",
            read,
            _survey(_uncached(folder / "frames"), corners),
        )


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


def _survey(source: Path, options: list[str]) -> Cost:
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
    figure = f"{survey.seconds:.0f} s / {read.seconds:.0f} s = {ratio:.2f}"
    show(f"{what}: survey / reading", figure, f"<= {TARGET}", ratio <= TARGET)
    show("  processor time", f"{survey.cpu_seconds:.0f} s / {read.cpu_seconds:.0f} s")
