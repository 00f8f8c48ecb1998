"""One HTTP request with a deadline, and errors that are safe to log."""

import asyncio
import logging
import os
import socket
import ssl
from typing import Any

import httpx

from shiftmon.config.alerts import ChannelSettings
from shiftmon.outputs.channels.base import DeliveryError

# Below this level, these libraries log each URL with whatever token it holds.
for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def request(settings: ChannelSettings, method: str, url: str, body: Any = None) -> int:
    """The status of the answer. Redirects are not followed, and the answer's body is not read."""
    try:
        return asyncio.run(_request(settings, method, url, body))
    except TimeoutError:
        raise DeliveryError(f"{settings.kind} gave no answer in {settings.timeout_seconds:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DeliveryError(f"{settings.kind} could not be reached: {cause(error)}") from None


def deliver(settings: ChannelSettings, method: str, url: str, body: Any = None) -> None:
    status = request(settings, method, url, body)
    if not httpx.codes.is_success(status):
        raise refusal(settings, status)


def refusal(settings: ChannelSettings, status: int) -> DeliveryError:
    answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    fix = "" if httpx.codes.is_server_error(status) else "; check its URL and headers"
    return DeliveryError(f"{settings.kind} answered {answer}{fix}")


def cause(error: BaseException) -> str:
    """Why a connection failed, without the exception's own text, which can quote the address."""
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    if isinstance(error, socket.gaierror):
        return "its host name is not known"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    inner = (
        error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    )
    return cause(inner) if inner else type(error).__name__


async def _request(settings: ChannelSettings, method: str, url: str, body: Any) -> int:
    headers = {name: value.get_secret_value().strip() for name, value in settings.headers.items()}
    # httpx times each read alone, so a receiver that drips bytes would outlast its timeout.
    async with (
        httpx.AsyncClient(headers=headers, timeout=None) as client,
        asyncio.timeout(settings.timeout_seconds),
        client.stream(method, url, json=body) as response,
    ):
        return response.status_code
