"""Cameras that speak TLS: a real HTTPS server, and a real RTSP server."""

import ssl
import subprocess
from contextlib import closing

import pytest

from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources import tls
from tests.support.broker import free_port
from tests.support.daemon import sinterwatch
from tests.support.mjpeg import mjpeg_camera
from tests.support.rtsp import RtspCamera, why_no_rtsp


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls") / "it's; a|folder"
    folder.mkdir()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for name, host in [("own", "127.0.0.1"), ("stranger", "127.0.0.1"), ("moved", "192.0.2.11")]:
        names = f"-subj /CN={name} -addext subjectAltName=IP:{host}"
        command = f"{make} {names} -keyout {name}.key -out {name}.pem"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def https_camera(certificates, name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / f"{name}.pem", certificates / f"{name}.key")
    return mjpeg_camera(context)


def first_frame(source, ca_file=None):
    with closing(open_source(SourceSettings(source=source, ca_file=ca_file))) as opened:
        return next(item for item in opened.frames() if isinstance(item, Frame))


@pytest.mark.parametrize(
    ("served", "ca_file", "cause"),
    [
        ("own", None, "self.signed certificate.*ca_file"),
        ("own", "stranger.pem", "self.signed certificate.*ca_file"),
        ("moved", "moved.pem", "IP address mismatch"),
        ("own", "own.key", "own.key cannot be used"),
        ("own", "absent.pem", "absent.pem cannot be used"),
    ],
)
def test_a_refusal_names_its_cause(certificates, served, ca_file, cause):
    with https_camera(certificates, served) as url, pytest.raises(InputError, match=cause):
        first_frame(url, ca_file and certificates / ca_file)


def test_a_port_without_tls_is_named_and_a_source_without_it_takes_no_ca_file():
    with mjpeg_camera() as url:
        with pytest.raises(InputError, match="does not answer with TLS"):
            first_frame(url.replace("http", "https"))
        with pytest.raises(ValueError, match="ca_file needs an rtsps:// or https:// source"):
            first_frame(url, "own.pem")


def test_https_is_trusted_by_ca_file_or_the_systems_list(certificates, monkeypatch, tmp_path):
    with https_camera(certificates, "own") as url:
        options = ["--ca-file", certificates / "own.pem", "--save", tmp_path / "a.frame"]
        assert "1100x120" in sinterwatch("probe", url, "--seconds", 0, *options).stdout
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "own.pem"))
        assert first_frame(url).unit == "colour"


def test_the_connection_that_carries_the_password_is_verified_too(certificates, monkeypatch):
    monkeypatch.setattr(tls, "verify", lambda *_: None)
    with https_camera(certificates, "own") as url, pytest.raises(InputError, match="no video"):
        first_frame(url, certificates / "stranger.pem")


def test_rtsps(certificates):
    if reason := why_no_rtsp():
        pytest.skip(reason)
    with RtspCamera(free_port(), certificates / "own") as camera:
        assert first_frame(camera.source, certificates / "own.pem").pixels.shape == (120, 160, 3)
        with pytest.raises(InputError, match=r"certificate of rtsps://127\.0\.0\.1:\d+ is refused"):
            first_frame(camera.source)
