"""The log on standard error: one JSON object a line, or text on a terminal. Every line is redacted."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from shiftmon.config.service import ServiceSettings
from shiftmon.formatting import printable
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
        text = printable(f"{about}: {message}" if about else message)
        return f"{time[:19]}Z {level:<7} {text}"


class _LogHandler(logging.StreamHandler):
    """Tells our handler from those of a program that embeds shiftmon."""


@contextmanager
def logging_as(settings: ServiceSettings) -> Iterator[None]:
    """Take over the process's log for the block. Other libraries are heard only when they fail."""
    root, ours = logging.getLogger(), logging.getLogger("shiftmon")
    handlers, root_level, our_level = root.handlers, root.level, ours.level
    root.handlers = [_LogHandler(sys.stderr)]
    root.setLevel(logging.ERROR)
    logging.captureWarnings(True)
    log_as(settings)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.handlers = handlers
        root.setLevel(root_level)
        ours.setLevel(our_level)


def log_as(settings: ServiceSettings) -> None:
    """Change the format and level, where the log is ours."""
    as_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    for handler in logging.getLogger().handlers:
        if isinstance(handler, _LogHandler):
            handler.setFormatter(_Formatter(as_json))
            logging.getLogger("shiftmon").setLevel(settings.log_level.upper())
