"""The page's socket, and the loop that serves it."""

import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvicorn

from sinterwatch.errors import explain_os_error
from sinterwatch.settings import Address
from sinterwatch.web.app import build_app
from sinterwatch.web.plant import Plant
from sinterwatch.web.settings import WebSettings

# However many people watch, the page never has more threads than this at work.
THREADS = 3
MAX_CONNECTIONS = 200


class WebServer:
    def __init__(self, settings: WebSettings, plant: Plant, state_dir: Path) -> None:
        tls = tls_context(settings)
        self._socket = _bind(settings.listen)
        self.address = Address(settings.listen.host, self._socket.getsockname()[1])
        self.url = f"{'https' if tls else 'http'}://{self.address}/"
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="page")
        self._server = _TickingServer(
            uvicorn.Config(
                build_app(settings, plant, state_dir, self._threads),
                loop="asyncio",
                http="h11",
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,  # a request may carry the token in its address
                server_header=False,
                limit_concurrency=MAX_CONNECTIONS,
                timeout_graceful_shutdown=2,
                ssl_context_factory=(lambda *_: tls) if tls else None,
            )
        )

    @property
    def last_tick(self) -> float:
        return self._server.last_tick

    def run(self) -> None:
        """Serve until `stop`."""
        with self._socket, self._threads:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


class _TickingServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.last_tick = time.monotonic()

    async def on_tick(self, counter: int) -> bool:
        self.last_tick = time.monotonic()
        return await super().on_tick(counter)


def tls_context(settings: WebSettings) -> ssl.SSLContext | None:
    if settings.tls_certificate is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    problem = f"the page cannot use the certificate {settings.tls_certificate}"
    remedy = "give web.tls_certificate and web.tls_key a matching pair of PEM files"
    with explain_os_error(problem, f"{remedy}, with no password on the key"):
        # An empty password, or OpenSSL would stop to ask for one.
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    return context


def _bind(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    with explain_os_error(f"the page cannot listen on {address}", "change web.listen"):
        listener = socket.create_server(address, family=family)
    # Connections inherit this. Without it, a body waits 40 ms for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
