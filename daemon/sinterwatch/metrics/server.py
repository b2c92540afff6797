"""Serves the metrics over HTTP."""

from dataclasses import dataclass
from wsgiref.simple_server import WSGIServer

from prometheus_client import start_http_server

from sinterwatch.errors import InputError
from sinterwatch.metrics.counters import Metrics
from sinterwatch.settings import Address


@dataclass(frozen=True)
class MetricsServer:
    _server: WSGIServer

    @property
    def port(self) -> int:
        return self._server.server_port

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def serve(metrics: Metrics, listen: Address) -> MetricsServer:
    try:
        server, _ = start_http_server(listen.port, listen.host, metrics.registry)
    except OSError as error:
        raise InputError(
            f"cannot serve metrics on {listen} ({error.strerror}): change [metrics] listen"
        ) from error
    return MetricsServer(server)
