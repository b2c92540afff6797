import numpy as np
import pytest
from pydantic import ValidationError

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.profile import CameraProfile
from sinterwatch.messages.envelope import utc_now

GIGE = {"source": "gige://127.0.0.1"}


@pytest.mark.parametrize(
    ("source", "kind", "origin", "every_frame"),
    [
        ("recordings/monday", "folder", "replay", True),
        ("Monday.MP4", "video", "replay", False),
        ("/dev/video0", "device", "live", False),
        ("RTSP://camera/tail", "rtsp", "live", False),
        ("https://[::1]:8443/video", "http", "live", False),
        ("gige://127.0.0.1", "gige", "live", False),
        ("sim://?speed=3", "sim", "simulated", False),
    ],
)
def test_the_source_decides_the_defaults(source, kind, origin, every_frame):
    settings = CaptureSettings(source=source, calibration="uncalibrated")
    assert (settings.kind, settings.origin, settings.every_frame) == (kind, origin, every_frame)


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:s3cret@camera:8554/tail",
        "rtsp://admin:a@s3cret:[b]@camera:8554/tail",
        "rtsp://camera:8554/user=admin&password=s3cret&channel=1",
        "rtsp://camera:8554?pwd=s3cret",
        "rtsp://camera:8554/s3cret",
    ],
)
def test_a_password_is_never_shown(source):
    settings = CaptureSettings(source=source)
    assert settings.shown == "rtsp://camera:8554"
    assert "s3cret" not in repr(settings) + settings.model_dump_json()
    assert settings.url_with_password() == source


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:s3cret/x@camera/tail",
        "rtsp://s3cret:12/x@camera/tail",
        "rtsp://admin:s3cret#@camera",
        "rtsp://admin:s3cret",
        "rtps://admin:s3cret@camera",
        "rtsp:/admin:s3cret@camera",
        "admin:s3cret@camera/tail",
        "gige://admin:s3cret@camera",
    ],
)
def test_a_mistyped_url_is_refused_without_being_repeated(source):
    with pytest.raises(ValidationError) as refusal:
        CaptureSettings(source=source, calibration="uncalibrated")
    assert "s3cret" not in str(refusal.value)


def test_a_password_from_a_file_is_escaped(tmp_path):
    (tmp_path / "password").write_bytes(b"a/b#c@d%\r\n")
    settings = CaptureSettings(source="rtsp://admin@camera/x", password_file=tmp_path / "password")
    assert settings.url_with_password() == "rtsp://admin:a%2Fb%23c%40d%25@camera/x"


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        (GIGE, "does not report its temperature scale"),
        (GIGE | {"calibration": {"scale": 0.01}}, "offset"),
        (GIGE | {"calibration": {}}, "offset"),
        (GIGE | {"calibration": {"table": [[0, 20], [0, 30]]}}, "must both increase"),
        (GIGE | {"calibration": {"table": "absent.csv"}}, "No such file"),
        ({"source": "rtsp://camera", "calibration": {"scale": 1, "offset": 0}}, "no counts"),
        ({"source": "rtsp://camera", "features": ["Gain=1"]}, "only a gige"),
        ({"source": "rtsp://camera", "password_file": "x"}, "needs a user"),
        ({"source": "a.mp4", "at_end": "follow"}, "needs a folder"),
        ({"source": "absent", "at_end": "exit"}, "does not exist"),
        ({"source": "sim://?sped=1"}, "no option"),
    ],
)
def test_settings_that_cannot_work_are_refused(stated, cause):
    with pytest.raises(ValidationError, match=cause):
        CaptureSettings(**stated)


def test_a_table_is_interpolated_and_its_ends_are_the_range(tmp_path):
    (tmp_path / "table.csv").write_text("count;°C\n1000;20,5\n3000;220,5\n5000;1220,5\n")
    settings = CaptureSettings(**GIGE, calibration={"table": str(tmp_path / "table.csv")})
    counts = Frame(np.array([[0, 2000], [4000, 9000]], np.uint16), "counts", utc_now())
    frame = CameraProfile(settings).apply(counts)
    assert (frame.unit, frame.camera.range_celsius) == ("celsius", (20.5, 1220.5))
    assert frame.in_unit(frame.pixels).tolist() == [[20.5, 120.5], [720.5, 1220.5]]


def test_a_replay_that_must_end_needs_frames(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(ValueError, match="sinterwatch survey"):
        CaptureSettings(source=str(tmp_path), at_end="exit")
