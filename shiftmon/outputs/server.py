"""Serve /metrics, /healthz and /readyz."""

import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app

from shiftmon.config.alerts import PrometheusSettings
from shiftmon.errors import ConfigError
from shiftmon.outputs.gauges import SnapshotCollector
from shiftmon.records import Snapshot


@contextmanager
def serve_metrics(
    settings: PrometheusSettings, snapshot: Callable[[], Snapshot]
) -> Iterator[tuple[str, int]]:
    """Serve for the length of the block, and give the host and port, which port 0 leaves to the system."""
    host, port = settings.address
    try:
        server = (_Server6 if ":" in host else _Server)((host, port), _Handler)
    except OSError as error:
        raise ConfigError(
            f"prometheus.listen: cannot listen on {settings.listen} ({error.strerror}); choose another port"
        ) from None
    with server:
        server.set_app(_application(snapshot))
        Thread(target=server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
        try:
            yield host, server.server_port
        finally:
            server.shutdown()


def _application(snapshot: Callable[[], Snapshot]) -> WSGIApplication:
    registry = CollectorRegistry()
    registry.register(SnapshotCollector(snapshot))
    ProcessCollector(registry=registry)
    metrics = make_wsgi_app(registry)

    def application(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        path, status = environ["PATH_INFO"], "404 Not Found"
        if path == "/metrics":
            return metrics(environ, respond)
        if path in ("/healthz", "/readyz"):
            state = snapshot()
            well = state.healthy and (state.ready or path == "/healthz")
            status = "200 OK" if well else "503 Service Unavailable"
        respond(status, [("Content-Type", "text/plain")])
        return [f"{status}\n".encode()]

    return application


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Keep quiet about clients that hang up. wsgiref itself reports the application's errors."""


class _Server6(_Server):
    address_family = socket.AF_INET6


class _Handler(WSGIRequestHandler):
    # Frees the thread of a client that connects and sends nothing.
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes and probes would flood the log."""
