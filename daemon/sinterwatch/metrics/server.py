"""Serves the metrics over HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import start_http_server

from sinterwatch.metrics.counters import Metrics
from sinterwatch.settings import Address


@contextmanager
def serve(metrics: Metrics, listen: Address) -> Iterator[int]:
    """Yields the port. Raises OSError if the address cannot be used."""
    server, _ = start_http_server(listen.port, listen.host, metrics.registry)
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()
