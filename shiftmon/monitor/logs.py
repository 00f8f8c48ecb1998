"""The log on standard error: one JSON object a line, or text on a terminal. Every line is redacted."""

import json
import logging
import sys
from datetime import UTC, datetime

from shiftmon.config.service import ServiceSettings
from shiftmon.redaction import redact


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), redact(super().format(record))
        facts = getattr(record, "facts", {})
        if self._as_json:
            line = {"time": time, "level": level, "logger": record.name, "message": message, **facts}
            return json.dumps(line, default=datetime.isoformat)
        about = facts.get("monitor") or facts.get("destination")
        # Users' column names and values must not be able to forge a line or drive the terminal.
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in f"{about}: " * bool(about) + message)
        return f"{time[:19]}Z {level:<7} {text}"


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    pass


def start_logging(settings: ServiceSettings) -> None:
    """Take over the process's log. Other libraries are heard only when they fail."""
    root = logging.getLogger()
    root.handlers = [_Handler(sys.stderr)]
    root.setLevel(logging.ERROR)
    logging.captureWarnings(True)
    log_as(settings)


def log_as(settings: ServiceSettings) -> None:
    """Change the format and level, where the log is ours."""
    as_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    for handler in logging.getLogger().handlers:
        if isinstance(handler, _Handler):
            handler.setFormatter(_Formatter(as_json))
            logging.getLogger("shiftmon").setLevel(settings.log_level.upper())
