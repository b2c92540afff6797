"""A GigE Vision camera, through Aravis."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import CameraInfo, Frame
from sinterwatch.frames.limits import check_size
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.genicam import Aravis, Gio, GLib, list_features, write_feature
from sinterwatch.frames.sources.profile import CameraProfile

_FORMATS = {"Mono16": "<u2", "Mono14": "<u2", "Mono12": "<u2", "Mono10": "<u2", "Mono8": "u1"}
_BUFFERS = 12
_MAX_WAITING = 8  # with more frames than this waiting, drop them all and go on from the present
_SOCKET_BUFFER_BYTES = 4 * 2**20  # with less, a 1024x768 frame overruns it now and then
_BLOCK_IDS = 2**16 - 1  # they count from 1 and wrap round
_INCOMPLETE = (
    "sends frames, but none arrives complete; check the network, net.core.rmem_max and the "
    "feature GevSCPSPacketSize"
)
_SILENT = "sends no frames; check its cable, power and trigger, and that no firewall drops UDP"


class GigeSource:
    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._profile = CameraProfile(settings)
        self._stream: Any = None
        self._answering = True
        try:
            self._device = self._connect()
        except (OSError, GLib.Error) as error:
            raise InputError(
                f"{settings.shown} does not answer ({_cause(error)});"
                " check the address, the cable and the camera's power"
            ) from None
        if not self._device.is_controller():
            raise InputError(
                f"another program controls {settings.shown}, or did until a few seconds ago; "
                "close that program first"
            )
        try:
            self._start()
        except (InputError, GLib.Error) as error:
            self.close()
            raise InputError(f"{settings.shown}: {_cause(error)}") from None

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        timeout = self._settings.effective_timeout_seconds
        deadline, cause, last_id = time.monotonic() + timeout, _SILENT, None
        while (buffer := self._next_buffer(deadline)) is not None:
            whole = buffer.get_status() == Aravis.BufferStatus.SUCCESS
            frame, block_id = self._frame(buffer) if whole else None, buffer.get_frame_id()
            self._stream.push_buffer(buffer)
            if frame is None:
                cause = _INCOMPLETE
                continue
            if last_id is not None and (missed := (block_id - last_id - 1) % _BLOCK_IDS):
                yield Gap(missed)
            yield frame
            deadline, cause, last_id = time.monotonic() + timeout, _SILENT, block_id
        # One that never sent a frame has just answered us, and must be free for the next try.
        self._answering = last_id is None
        raise InputError(f"{self._settings.shown} {cause}")

    def features(self) -> dict[str, str]:
        return list_features(self._device)

    def close(self) -> None:
        """Free the camera for the next client. A silent one would keep us waiting for seconds."""
        if self._answering:
            with suppress(GLib.Error):
                if self._stream is not None:
                    self._device.execute_command("AcquisitionStop")
                self._device.leave_control()
        self._answering = False

    def _connect(self) -> Any:
        """Go straight to the address: Aravis's search by name would broadcast."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect(self._settings.address)
            ends = route.getsockname()[0], route.getpeername()[0]
        return Aravis.GvDevice.new(*map(Gio.InetAddress.new_from_string, ends))

    def _start(self) -> None:
        device = self._device
        # By default Aravis sends values outside a feature's range, and many cameras accept them.
        device.set_range_check_policy(Aravis.RangeCheckPolicy.ENABLE)
        camera = self._camera = Aravis.Camera.new_with_device(device)
        deep_enough = _FORMATS.get(camera.get_pixel_format_as_string()) == "<u2"
        if not deep_enough and "Mono16" in camera.dup_available_pixel_formats_as_strings():
            camera.set_pixel_format_from_string("Mono16")
        if camera.is_feature_available("AcquisitionMode"):
            camera.set_acquisition_mode(Aravis.AcquisitionMode.CONTINUOUS)
        for write in self._settings.features:
            write_feature(device, write)
        pixel_format = camera.get_pixel_format_as_string()
        if pixel_format not in _FORMATS:
            raise InputError(
                f"the camera sends {pixel_format}; set PixelFormat to {' or '.join(_FORMATS)}"
            )
        self._dtype = _FORMATS[pixel_format]
        check_size(*camera.get_region()[2:])
        self._info = CameraInfo(serial=self._serial())
        # The packet socket would need the capability CAP_NET_RAW.
        camera.gv_set_stream_options(Aravis.GvStreamOption.PACKET_SOCKET_DISABLED)
        self._stream = camera.create_stream(None, None)
        self._stream.set_property("socket-buffer", Aravis.GvStreamSocketBuffer.FIXED)
        self._stream.set_property("socket-buffer-size", _SOCKET_BUFFER_BYTES)
        for _ in range(_BUFFERS):
            self._stream.push_buffer(Aravis.Buffer.new_allocate(camera.get_payload()))
        camera.start_acquisition()

    def _serial(self) -> str | None:
        with suppress(GLib.Error):
            return self._camera.get_device_serial_number() or None
        return None

    def _next_buffer(self, deadline: float) -> Any:
        if self._stream.get_n_buffers()[1] > _MAX_WAITING:
            # Frames were lost while every buffer was full, so even the newest here may be old.
            while (stale := self._stream.try_pop_buffer()) is not None:
                self._stream.push_buffer(stale)
        left = deadline - time.monotonic()
        return self._stream.timeout_pop_buffer(round(left * 1e6)) if left > 0 else None

    def _frame(self, buffer: Any) -> Frame:
        width, height = buffer.get_image_width(), buffer.get_image_height()
        size = np.dtype(self._dtype).itemsize
        strides = (width * size + buffer.get_image_padding()[0], size)
        pixels = np.ndarray((height, width), self._dtype, buffer.get_image_data(), 0, strides)
        arrived = buffer.get_system_timestamp() / 1e9
        waited = min(max(time.time() - arrived, 0), 1)
        frame = Frame(
            np.ascontiguousarray(pixels, np.uint16),
            "counts",
            datetime.fromtimestamp(arrived, UTC),
            time.monotonic() - waited,
            camera=self._info,
        )
        return self._profile.apply(frame)


def socket_buffer_advice() -> str | None:
    """Linux caps the buffer that Aravis asks for, and says nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BUFFER_BYTES)
        granted = trial.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2  # it reports twice
    if granted >= _SOCKET_BUFFER_BYTES:
        return None
    return (
        f"frames may be lost: increase net.core.rmem_max from {granted} to {_SOCKET_BUFFER_BYTES}"
    )


def _cause(error: Exception) -> str:
    return str(getattr(error, "message", None) or getattr(error, "strerror", None) or error)
