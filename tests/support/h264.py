"""The simulated strand as a network camera would send it: through a real H.264 encoder."""

import tempfile
from contextlib import closing

import pytest

from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.video import VideoSource
from sinterwatch.simulator.source import film


def as_h264(options, kilobits=300, key_frame_seconds=4):
    """The frames of a site with `unit=colour`, encoded and read back."""
    gi = pytest.importorskip("gi")
    gi.require_version("Gst", "1.0")
    from gi.repository import Gst

    Gst.init(None)
    (width, height), fps = options.size, round(options.fps)
    with tempfile.TemporaryDirectory() as folder:
        pipeline = Gst.parse_launch(
            "appsrc name=camera block=true"
            f" ! rawvideoparse format=rgb width={width} height={height} framerate={fps}/1"
            f" ! videoconvert ! openh264enc rate-control=bitrate bitrate={1000 * kilobits}"
            f" gop-size={key_frame_seconds * fps} ! avimux ! filesink location={folder}/tail.avi"
        )
        pipeline.set_state(Gst.State.PLAYING)
        camera = pipeline.get_by_name("camera")
        for frame in film(options):
            camera.emit("push-buffer", Gst.Buffer.new_wrapped(frame.pixels.tobytes()))
        camera.emit("end-of-stream")  # the encoder prints an error as it drains, and loses nothing
        pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
        pipeline.set_state(Gst.State.NULL)
        with closing(VideoSource(SourceSettings(source=f"{folder}/tail.avi", fps=0))) as video:
            yield from video.frames()
