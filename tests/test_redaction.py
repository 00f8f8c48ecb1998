import json
import logging

from shiftmon.config.service import ServiceSettings
from shiftmon.errors import DataError
from shiftmon.monitor.logs import logging_as
from shiftmon.redaction import describe, redact, remember


def test_a_secret_is_hidden_in_each_spelling():
    remember("postgresql://app:p%40ss-word@db/loans")
    remember("key with/slash")
    assert redact("password p@ss-word or p%40ss-word was refused") == "password *** or *** was refused"
    assert redact("GET /hook?key=key%20with%2Fslash") == "GET /hook?key=***"


def test_any_urls_password_is_hidden_and_short_values_hide_nothing():
    remember("54")
    assert redact("mysql://me:a@b@host:5432/x") == "mysql://me:***@host:5432/x"


def test_an_error_becomes_one_line():
    assert describe(DataError("no such column")) == "no such column"
    assert describe(KeyError()) == "KeyError"
    assert describe(OSError("refused\n[parameters: ('a row',)]")) == "OSError: refused"


def test_log_lines_are_redacted_and_cannot_be_forged(capsys):
    remember('quo"ted-secret')
    for log_format in ("json", "text"):
        with logging_as(ServiceSettings(log_format=log_format)):
            logging.getLogger("library").error("%s\nforged \x1b[2J", 'quo"ted-secret')
    as_json, as_text = capsys.readouterr().err.splitlines()
    assert json.loads(as_json)["message"] == "***\nforged \x1b[2J"
    assert as_text.endswith(r"error   ***\nforged \x1b[2J")
