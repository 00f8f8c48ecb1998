"""A real PostgreSQL on loopback. Import both fixtures, and ask for `postgres_url`."""

import os
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from tests.servers import free_port, program, serving, wait_for

PASSWORD = "only-for-tests"


def _accepts(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@pytest.fixture(scope="session")
def postgres_server():
    debian = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    initdb, postgres = program("initdb", debian), program("postgres", debian)
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if account:
            subprocess.run(["chown", "-R", "nobody", folder], check=True)
        setup = [
            "-D",
            folder / "data",
            "-U",
            "tester",
            "--pwfile",
            folder / "password",
            "-A",
            "scram-sha-256",
        ]
        subprocess.run(
            [initdb, *setup, "-E", "UTF8", "--no-sync"], check=True, capture_output=True, **account
        )
        settings = ["-h", "127.0.0.1", "-p", port, "-k", folder, "-F"]
        with serving([postgres, "-D", folder / "data", *settings], port, **account):
            url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}"
            wait_for(lambda: _accepts(f"{url}/postgres"))
            yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database."""
    name = f"test_{uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
