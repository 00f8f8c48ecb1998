"""`shiftmon run` as a process of its own."""

import json
import re
import subprocess
import sys
from datetime import datetime
from typing import Any, Self

from benchmarks.reliability.site import Site
from tests.servers import wait_for


class Running:
    def __init__(self, site: Site, now: datetime, *words: str, **options: Any) -> None:
        self.log_path = site.folder / "log.jsonl"
        program = "from shiftmon.cli import main; main()"
        command = [sys.executable, "-c", program, "run", str(site.path), "--now", now.isoformat(), *words]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def log(self) -> list[dict[str, Any]]:
        *whole_lines, _ = self.log_path.read_text().split("\n")
        return [json.loads(line) for line in whole_lines]

    def address(self) -> str:
        """Of the gauges, once the daemon is up."""

        def announced() -> re.Match[str] | None:
            text = self.log_path.read_text()
            if self.process.poll() is not None:
                raise RuntimeError(f"the daemon ended with status {self.process.returncode}:\n{text}")
            return re.search(r"http://([\d.:]+)/metrics", text)

        return wait_for(announced, 300)[1]

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)
