"""GStreamer's RTSP server on loopback: H.264 behind a password, red above and noisy below."""

import os
import subprocess
import sys
import threading

from tests.support.gige import StandIn

USER = "viewer"
PASSWORD = "Tr0ub4dor@3"
FPS = 10
_PIPELINE = (
    "videotestsrc is-live=true pattern=snow background-color=0xff202020"
    f" ! video/x-raw,format=I420,width=160,height=60,framerate={FPS}/1"
    " ! videobox top=-60 fill=red ! openh264enc gop-size=5"
    " ! rtph264pay name=pay0 config-interval=1"
)


class RtspCamera(StandIn):
    def __init__(self, port, certificate=None):
        """`certificate` is the stem of a .pem and a .key file."""
        super().__init__("tests.support.rtsp", port, certificate or "")
        self.source = f"rtsp{'s' if certificate else ''}://{USER}:{PASSWORD}@127.0.0.1:{port}/tail"


def why_no_rtsp():
    load = [sys.executable, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    absent = subprocess.run(load, capture_output=True).returncode
    return "GStreamer's RTSP server is absent" if absent else None


def _serve(port, certificate):
    import gi

    gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
    from gi.repository import Gio, GLib, Gst
    from gi.repository import GstRtspServer as Rtsp

    Gst.init(None)
    permissions = Rtsp.RTSPPermissions()
    for right in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role(USER, right, True)
    factory = Rtsp.RTSPMediaFactory(launch=f"( {_PIPELINE} )")
    factory.set_permissions(permissions)
    token = Rtsp.RTSPToken()
    token.set_string("media.factory.role", USER)
    auth = Rtsp.RTSPAuth()
    auth.add_basic(Rtsp.RTSPAuth.make_basic(USER, PASSWORD), token)
    if certificate:
        files = f"{certificate}.pem", f"{certificate}.key"
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_files(*files))
    server = Rtsp.RTSPServer(address="127.0.0.1", service=port)
    server.set_auth(auth)
    server.get_mount_points().add_factory("/tail", factory)
    assert server.attach(None)
    threading.Thread(target=GLib.MainLoop().run, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()  # until the test has gone
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
