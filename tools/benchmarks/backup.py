"""A first and a later backup, beside tar and rsync, which are safe only if the daemon is stopped.

Frames are simulated, 1024x768, and in the page cache. Each time includes writing to the disk.
Before the later backup, the daemon has replaced a tenth of the frames.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sinterwatch.archive.store import FrameArchive
from tools.benchmarks._common import show
from tools.benchmarks._history import CAMERA, write_history

VERDICTS_PER_FRAME = 40  # as with the default limits: a year of verdicts, and 20,000 frames


def run(quick: bool) -> None:
    for frames in (10, 100) if quick else (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            _compare(Path(folder), frames)


def _compare(folder: Path, frames: int) -> None:
    state, out, tenth = folder / "state", folder / "out", frames // 10
    write_history(state, frames * VERDICTS_PER_FRAME, frames + tenth, labels=1)
    (config := folder / "sinterwatch.toml").write_text("")
    archive = FrameArchive(state)
    files = [str(each.path.relative_to(archive.folder)) for each in archive.entries(CAMERA)]
    # The first frame is labelled. The others take turns in a folder outside the archive.
    oldest, newest, aside = files[1 : tenth + 1], files[-tenth:], folder / "aside"
    _move(newest, archive.folder, aside)

    commands = {
        "backup": [sys.executable, "-m", "sinterwatch", "backup", "--config", config, "--out", out],
        "rsync": ["rsync", "-a", "--delete", "--fsync", f"{state}/", out],
        # The history's equal frames are links to one file, which a real archive's are not.
        "tar": ["sh", "-c", 'tar --hard-dereference -cf "$0" -C "$1" . && sync "$0"', out, state],
    }
    journal = state / "journal.sqlite3"
    size = sum((archive.folder / file).stat().st_size for file in files[:frames])
    print(f"{frames} frames, {size / 1e6:.0f} MB; journal {journal.stat().st_size / 1e6:.0f} MB")
    for name, command in commands.items():
        if name != "backup" and not shutil.which(name):
            show(f"  {name}", "not installed")
            continue
        show(f"  {name}, first", _timed(command))
        _move(newest, aside, archive.folder)
        _move(oldest, archive.folder, aside)
        journal.touch()
        show(f"  {name}, later", _timed(command))
        _move(oldest, aside, archive.folder)
        _move(newest, archive.folder, aside)
        shutil.rmtree(out) if out.is_dir() else out.unlink()


def _move(frames: list[str], source: Path, target: Path) -> None:
    for frame in frames:
        for file in (frame, frame.replace(".frame", ".json")):
            os.renames(source / file, target / file)


def _timed(command: list) -> str:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    written = (after.ru_oublock - before.ru_oublock) * 512 / 1e6
    return f"{seconds:.2f} s, CPU {cpu:.2f} s, wrote {written:.0f} MB"
