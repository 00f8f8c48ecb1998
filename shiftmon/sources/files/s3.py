"""S3-compatible storage, through s3fs."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from shiftmon.config import SourceConfig
from shiftmon.errors import ConfigError, DataError


def listing(source: SourceConfig) -> list[tuple[str, tuple[Any, ...]]]:
    """Each object's path below the prefix that was searched, with its address, size, time and ETag."""
    key = str(source.path).removeprefix("s3://").rstrip("/")
    with _client(source) as client:
        if glob.has_magic(key):
            root = re.split(r"[*?[]", key)[0].rpartition("/")[0]
            # glob takes a missing bucket or a refusal for an empty folder.
            client.call_s3(
                "list_objects_v2", Bucket=key.partition("/")[0], Prefix=root.partition("/")[2], MaxKeys=1
            )
            found = client.glob(key, detail=True)
        else:
            root, facts = key, client.info(key)
            found = client.find(key, detail=True) if facts["type"] == "directory" else {key: facts}
    return [
        (
            name[len(root) + 1 :],
            (f"s3://{name}", facts["size"], facts["LastModified"].timestamp(), facts["ETag"]),
        )
        for name, facts in found.items()
        if facts["type"] == "file" and not name.endswith("/")
    ]


def download(source: SourceConfig, address: str, target: Path) -> None:
    with _client(source) as client:
        client.get_file(address, str(target))


@contextmanager
def opened(source: SourceConfig, address: str) -> Iterator[IO[bytes]]:
    """The object as a file that fetches only the ranges that are read."""
    with _client(source) as client, client.open(address, cache_type="none") as stream:
        yield stream


@contextmanager
def _client(source: SourceConfig) -> Iterator[Any]:
    try:
        from botocore.exceptions import BotoCoreError
        from s3fs import S3FileSystem
    except ImportError:
        raise ConfigError("reading s3:// needs s3fs; install shiftmon with its `s3` extra") from None
    settings = source.s3
    client = S3FileSystem(
        endpoint_url=settings.endpoint_url,
        key=settings.access_key_id and settings.access_key_id.get_secret_value(),
        secret=settings.secret_access_key and settings.secret_access_key.get_secret_value(),
        anon=settings.anonymous,
        client_kwargs={"region_name": settings.region},
        config_kwargs={"retries": {"max_attempts": 1}},  # s3fs has retries of its own
        use_listings_cache=False,
    )
    try:
        yield client
    except (BotoCoreError, PermissionError) as error:
        raise Unreachable(f"{source.path}: {error}; check the endpoint and keys under `s3`") from None


class Unreachable(DataError):
    """The storage did not answer, or refused. No file is at fault."""
