"""The web interface's socket, and the loop that serves it."""

import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvicorn

from sinterwatch.settings import Address
from sinterwatch.web.app import build_app
from sinterwatch.web.plant import Plant
from sinterwatch.web.settings import WebSettings
from sinterwatch.web.site import Site
from sinterwatch.web.tls import tls_context

# However many people watch, no more threads than this are at work.
THREADS = 3
MAX_CONNECTIONS = 200


class WebServer:
    """Call `listen` until it succeeds, and then `run`."""

    def __init__(self, settings: WebSettings, plant: Plant, state_dir: Path) -> None:
        self._tls = tls = tls_context(settings)
        if tls:  # OpenSSL calls it at each handshake, also when the client names no server
            tls.sni_callback = self._use_latest_certificate
        self._site = Site(settings, plant, state_dir)
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="web")
        self._server = _TickingServer(
            uvicorn.Config(
                build_app(self._site, self._threads),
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

    def listen(self, address: Address) -> None:
        """Raises OSError if the address cannot be used."""
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self._socket = socket.create_server(address, family=family)
        # Connections inherit this. Without it, a body waits 40 ms for its headers' acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = Address(self._site.settings.listen.host, self._socket.getsockname()[1])
        self.url = f"{'https' if self._tls else 'http'}://{self.address}/"

    def apply(self, settings: WebSettings) -> None:
        """Take what `WebSettings.reloaded` gave. After an InputError, nothing has changed."""
        self._tls = tls_context(settings)
        self._site.apply(settings)

    def run(self) -> None:
        """Serve until `stop`."""
        with self._socket, self._threads:
            self._server.run([self._socket])
        self._site.auth.sessions.save_again()

    def stop(self) -> None:
        self._server.should_exit = True

    def _use_latest_certificate(
        self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object
    ) -> None:
        assert self._tls is not None
        connection.context = self._tls


class _TickingServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.last_tick = time.monotonic()

    async def on_tick(self, counter: int) -> bool:
        self.last_tick = time.monotonic()
        return await super().on_tick(counter)
