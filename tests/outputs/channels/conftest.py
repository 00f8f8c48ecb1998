import pytest

from tests.receivers import http_receiver


@pytest.fixture
def receiver():
    with http_receiver() as started:
        yield started
