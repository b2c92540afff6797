"""Aravis's fake GigE camera, showing our own frames.

It binds a broadcast address and a fixed port, so it runs only where loopback is the one interface.
"""

import ctypes
import functools
import os
import signal
import socket
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
SERIAL = "FAKE1000"
_UNSHARE = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def run_isolated(*command, **options):
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    env = os.environ | {"PATH": path}
    return subprocess.run([*_UNSHARE, *map(str, command)], cwd=ROOT, env=env, **options)


@functools.cache
def why_no_gige():
    if run_isolated("true", capture_output=True).returncode:
        return "this user may not make a network namespace"
    load = [sys.executable, "-c", "import sinterwatch.frames.sources.genicam"]
    return "Aravis is absent" if run_isolated(*load, capture_output=True).returncode else None


def isolated(test):
    """Run a test that takes `tmp_path` by itself, in a network namespace with only loopback."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        import pytest

        if os.environ.get("TEST_ISOLATED") and is_isolated():
            return test(*arguments, **fixtures)
        if reason := why_no_gige():
            pytest.skip(reason)
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        # No weights can be fetched in there, so it takes the bundle that was trained out here.
        bundle = fixtures.get("sim_sinter_bundle")
        command = ["env", "TEST_ISOLATED=1", f"TEST_BUNDLE_DIR={bundle.parent if bundle else ''}"]
        command += [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", name]
        command += ["--basetemp", fixtures["tmp_path"] / "isolated"]
        done = run_isolated(*command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return run


class StandIn:
    """A camera as a process, which can be killed, frozen and started again."""

    def __init__(self, module, *arguments):
        self._command = [sys.executable, "-m", module, *map(str, arguments)]
        self.process = None

    def start(self):
        self.process = subprocess.Popen(
            self._command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdout.readline() == b"ready\n"
        return self

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        with self.process:
            self.process.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class GigeCamera(StandIn):
    """Shows `counts`, (frames, height, width) of uint16, round and round."""

    def __init__(self, folder, counts, fps):
        assert is_isolated()
        np.save(folder / "counts.npy", counts)
        super().__init__("tests.support.gige", folder / "counts.npy", fps)

    source = "gige://127.0.0.1"


def simulated_counts(url, count, first=0):
    from sinterwatch.simulator.options import Options
    from sinterwatch.simulator.source import film

    return np.stack([frame.pixels for frame in islice(film(Options.of(url)), first, first + count)])


def _serve(path, fps):
    assert is_isolated()
    counts = np.load(path, mmap_mode="r")
    aravis, pointer = ctypes.CDLL("libaravis-0.8.so.0"), ctypes.c_void_p
    for name in ("arv_gv_fake_camera_new", "arv_gv_fake_camera_get_fake_camera"):
        getattr(aravis, name).restype = pointer
    aravis.arv_buffer_get_data.restype = pointer
    shown = 0

    @ctypes.CFUNCTYPE(None, pointer, pointer, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32)
    def fill(buffer, _data, _exposure, _gain, pixel_format):
        nonlocal shown
        buffer, picture = pointer(buffer), counts[shown % len(counts)]
        size = aravis.arv_buffer_get_image_width(buffer) * aravis.arv_buffer_get_image_height(
            buffer
        )
        size = min(size * (pixel_format >> 16 & 0xFF) // 8, picture.nbytes)
        ctypes.memmove(aravis.arv_buffer_get_data(buffer, None), picture.ctypes.data, size)
        shown += 1

    server = pointer(aravis.arv_gv_fake_camera_new(b"127.0.0.1", SERIAL.encode()))
    assert aravis.arv_gv_fake_camera_is_running(server)
    camera = pointer(aravis.arv_gv_fake_camera_get_fake_camera(server))
    aravis.arv_fake_camera_set_fill_pattern(camera, fill, None, None)
    height, width = counts.shape[1:]
    for register, value in {0x100: width, 0x104: height, 0x138: round(1e6 / fps)}.items():
        aravis.arv_fake_camera_write_register(camera, register, value)
    print("ready", flush=True)
    sys.stdin.read()  # until the test has gone
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1], float(sys.argv[2]))
