"""An MJPEG camera on loopback: red, with noise."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np


class _Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        random = np.random.default_rng(0)
        while not self.server.done.wait(0.05):
            picture = random.integers(0, 60, (120, 1100, 3), np.uint8) + np.uint8([0, 0, 150])
            jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
            self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")


@contextmanager
def mjpeg_camera(tls=None, port=0):
    """Yields its URL. `tls` is a server's SSLContext."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Camera) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.done = threading.Event()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http{'s' if tls else ''}://viewer:s3cret@127.0.0.1:{server.server_port}/video"
        finally:
            server.done.set()
            server.shutdown()
