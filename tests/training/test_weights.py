"""The first download of the weights, from a stand-in for the hub."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from sinterwatch.training.sinter.weights import REVISION


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", "abc")
        self.send_header("Content-Length", "7")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")


def test_a_mirror_with_an_endless_timeout_gives_the_weights(tmp_path):
    script = "from sinterwatch.training.sinter.weights import weights_file; print(weights_file())"
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": str(10**9),
            "SINTERWATCH_WEIGHTS": "",
        }
        done = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        hub.shutdown()
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()).read_bytes() == b"weights"
