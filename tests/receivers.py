"""Loopback receivers of notifications, and a real Prometheus."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import yaml

from tests.servers import free_port, program, serving, wait_for


@dataclass
class Receiver:
    url: str = ""
    status: int | None = 200
    """What it answers. With None it drips bytes and never finishes an answer."""
    posts: list = field(default_factory=list)
    """The JSON bodies that it took."""
    requests: list = field(default_factory=list)
    """(method, path, headers) of every request."""


@contextmanager
def http_receiver():
    receiver, stopping = Receiver(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), receiver.status
            receiver.requests.append((self.command, self.path, self.headers))
            if status is None:
                return self.drip()
            if self.command == "POST" and status < 300:
                receiver.posts.append(json.loads(body))
            self.send_response(status)
            return self.end_headers()

        def drip(self):
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not stopping.wait(0.05):
                    self.wfile.write(b"z")

        def log_message(self, *args):
            pass

        do_POST = do_GET = do_OPTIONS = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            stopping.set()
            server.shutdown()


@contextmanager
def prometheus(folder, target):
    """Scrapes `target` (host:port) as the job shiftmon, and gives `query(promql) -> [(labels, value)]`."""
    port, settings = free_port(), folder / "prometheus.yml"
    job = {"job_name": "shiftmon", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
    settings.write_text(yaml.safe_dump({"scrape_configs": [job]}))
    command = [
        program("prometheus"),
        f"--config.file={settings}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    with serving(command, port), httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:

        def query(promql):
            answer = client.get("/api/v1/query", params={"query": promql}).json()
            assert answer["status"] == "success", f"{promql}: {answer}"
            return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]

        wait_for(lambda: client.get("/-/ready").is_success and query("up == 1"))
        yield query
