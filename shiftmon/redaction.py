"""Keeps secrets out of the text that shiftmon logs, prints and stores."""

import re
from urllib.parse import quote, unquote

from shiftmon.errors import ShiftmonError

MASK = "***"

# Anything shorter, such as a port or a seed from the environment, would blank out innocent text.
_SHORTEST = 5
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]+)@")
_LONGEST_MESSAGE = 1000

_secrets: tuple[str, ...] = ()


class TaskError(Exception):
    """A failure that is not the input's fault, already put in words."""


def remember(secret: str) -> None:
    """From now on `redact` hides this value, percent-encoded or not, and a URL's password by itself."""
    global _secrets
    parts = [secret.strip(), *(match[2] for match in _URL_PASSWORD.finditer(secret))]
    spellings = {spelling for part in parts for spelling in (part, unquote(part), quote(part, safe=""))}
    known = {*_secrets, *(spelling for spelling in spellings if len(spelling) >= _SHORTEST)}
    _secrets = tuple(sorted(known, key=len, reverse=True))


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text)


def describe(error: BaseException) -> str:
    """One line without secrets. Later lines are left out: libraries quote statements and rows there."""
    first_line = redact(str(error)).strip().partition("\n")[0][:_LONGEST_MESSAGE]
    if isinstance(error, ShiftmonError | TaskError):
        return first_line
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")
