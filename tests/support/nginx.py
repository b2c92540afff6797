"""Debian's nginx on loopback, with the lines that the manual gives."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import free_port, wait_until

MANUAL = Path(__file__).parents[2] / "docs" / "web.md"


@contextmanager
def nginx_in_front(folder, upstream):
    """Yields its URL. It speaks TLS, with a certificate that nobody has signed."""
    program, port = shutil.which("nginx", path="/usr/sbin:/usr/bin"), free_port()
    assert program, "install Debian's nginx"
    folder.mkdir()
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    certificate += " -subj /CN=page -keyout key.pem -out page.pem"
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{name}_temp_path {name};" for name in buffers)}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate page.pem; ssl_certificate_key key.pem;
                {location.replace("http://127.0.0.1:8814", upstream)}
            }}
        }}
    """)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_until(listening)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.terminate()
